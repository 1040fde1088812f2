-- Take or renew a lease; with no time left, give it up. Returns 1 if it was free or ours.
local lease, holder, milliseconds = KEYS[1], ARGV[1], ARGV[2]

if (redis.call('GET', lease) or holder) ~= holder then
  return 0
end
redis.call('SET', lease, holder)
return redis.call('PEXPIRE', lease, milliseconds)
