-- Appends an update to a query's history or to the feed, unless it is stale or repeated.
-- ARGV[1] says which. Each function below names its KEYS.
local target, owner, sequence, final, rest, seconds, ticket = unpack(ARGV)
sequence = tonumber(sequence)

-- The update as JSON and the query's next state, or nothing if its state is past this update.
local function advance(last)
  if last == 'ended' then return end
  if last and sequence <= tonumber(last) then
    if final ~= '1' then return end
    sequence = last + 1 -- a replay ended sooner than the attempt before it
  end
  return '{"sequence":' .. sequence .. ',' .. rest, final == '1' and 'ended' or sequence
end

local function read_state(key)
  return string.match(redis.call('GET', key) or '', '^(%S+) (.*)$')
end

-- KEYS: the id's state, updates and ranking; then the owner's own, for an id that another has used.
local function append_to_history(ranking)
  local _, first_owner = read_state(KEYS[1])
  local is_second = (first_owner or owner) ~= owner or read_state(KEYS[4])
  local state_key, stream, ranking_key = unpack(KEYS, is_second and 4 or 1)
  local update, state = advance((read_state(state_key)))
  if not update then return end
  -- XADD comes first: a full Redis refuses a script only at its first write.
  redis.call('XADD', stream, '*', 'update', update, 'owner', owner)
  redis.call('EXPIRE', stream, seconds)
  redis.call('SET', state_key, state .. ' ' .. owner, 'EX', seconds)
  redis.call('DEL', ranking_key)
  local scores_and_objects = cmsgpack.unpack(ranking)
  if #scores_and_objects > 0 then
    redis.call('ZADD', ranking_key, unpack(scores_and_objects))
    redis.call('EXPIRE', ranking_key, seconds)
  end
end

-- KEYS: the query's state, the feed, and the feed's log: its last id and its size, which outlast it.
local function append_to_feed(most_updates, most_bytes)
  local state_key, feed, log = unpack(KEYS)
  local last, first_ticket = read_state(state_key)
  if last == 'ended' and first_ticket ~= '' and ticket > first_ticket then
    last = nil -- a new query under a used id
  end
  local update, state = advance(last)
  if not update then return end

  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local start = string.format('%d-0', now - 1)
  redis.call('HSETNX', log, 'start', start)
  local previous, bytes, lost = unpack(redis.call('HMGET', log, 'last', 'bytes', 'lost'))
  previous = previous or redis.call('HGET', log, 'start')
  local id = '*'
  if redis.call('EXISTS', feed) == 0 then -- ids must rise, even if the clock was set back
    id, bytes = string.format('%d-0', math.max(now, string.match(previous, '^%d+') + 1)), 0
  end
  id = redis.call('XADD', feed, id, 'update', update, 'owner', owner, 'previous', lost or previous)
  redis.call('EXPIRE', feed, seconds)
  redis.call('SET', state_key, state .. ' ' .. (last and first_ticket or ticket), 'EX', seconds)

  local length = redis.call('XLEN', feed)
  bytes = (bytes or 0) + #update
  while length > 1 and (length > most_updates or bytes > most_bytes) do
    local oldest = redis.call('XRANGE', feed, '-', '+', 'COUNT', 1)[1]
    length, bytes = length - 1, math.max(bytes - #oldest[2][2], 0)
    redis.call('XTRIM', feed, 'MAXLEN', length)
  end
  redis.call('HSET', log, 'last', id, 'bytes', bytes)
  if lost then redis.call('HDEL', log, 'lost') end
end

if target == 'feed' then
  append_to_feed(tonumber(ARGV[8]), tonumber(ARGV[9]))
else
  append_to_history(ARGV[8])
end
