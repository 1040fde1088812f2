-- Append messages to a stream. An entry's id is the position after its last message.
local stream, position, sent = KEYS[1], KEYS[2], KEYS[3]
local count, values = ARGV[1], ARGV[2]

if redis.call('SET', sent, 1, 'NX', 'EX', 120) then
  local now = redis.call('TIME')
  local published = now[1] .. string.format('%06d', now[2])
  local id = string.format('%d-0', redis.call('INCRBY', position, count))
  redis.call('XADD', stream, id, 'published', published, 'values', values)
end
