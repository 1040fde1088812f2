-- Keep the journal's last entries, and note a position that no removed entry is past.
local journal, trimmed, keep = KEYS[1], KEYS[2], ARGV[1]

if redis.call('XTRIM', journal, 'MAXLEN', keep) > 0 then
  redis.call('SET', trimmed, redis.call('XRANGE', journal, '-', '+', 'COUNT', 1)[1][1])
end
