#!lua
-- Appends an update to a stream, unless it is stale, repeated or someone else's.
-- KEYS: the query's state, the stream, and (not for the feed) the ranking.
local owner, sequence, final, rest, seconds, length, ranking = unpack(ARGV)
sequence = tonumber(sequence)

local state = redis.call('GET', KEYS[1])
if state then
  local last, first_owner = string.match(state, '^(%S+) (.*)$')
  if last == 'ended' or first_owner ~= owner then return 0 end
  if sequence <= tonumber(last) then
    if final ~= '1' then return 0 end
    sequence = last + 1 -- a replay ended sooner than the attempt before it
  end
end

local update = '{"sequence":' .. sequence .. ',' .. rest
redis.call('XADD', KEYS[2], 'MAXLEN', '~', length, '*', 'update', update, 'owner', owner)
redis.call('EXPIRE', KEYS[2], seconds)
redis.call('SET', KEYS[1], (final == '1' and 'ended' or sequence) .. ' ' .. owner, 'EX', seconds)

if KEYS[3] then
  redis.call('DEL', KEYS[3])
  local scores_and_objects = cmsgpack.unpack(ranking)
  if #scores_and_objects > 0 then
    redis.call('ZADD', KEYS[3], unpack(scores_and_objects))
    redis.call('EXPIRE', KEYS[3], seconds)
  end
end
return 1
