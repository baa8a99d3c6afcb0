#!lua
-- Applies a batch. Redis runs a script alone but never rolls one back, so this one
-- tries the whole batch before it writes. The first line makes a server that is full
-- or read-only refuse at the start.
--
-- KEYS: for each row, the key of its before image, if any, then that of its after image.
-- ARGV: replace; then for each row its operation, two counts, and that many arguments
--       for HSET and for HDEL.
-- Returns: rows replaced; rows not found; and the number, key and type of a clash.
local INSERT, UPDATE, DELETE = '1', '2', '3'
local replace = ARGV[1] == '1'

local function rows()
  local key, arg, number = 1, 2, 0
  return function()
    local op = ARGV[arg]
    if not op then return end
    local old, sets = KEYS[key], arg + 3
    if op == UPDATE then key = key + 1 end
    local new, removals = KEYS[key], sets + ARGV[arg + 1]
    key, arg, number = key + 1, removals + ARGV[arg + 2], number + 1
    return number, op, old, new, sets, removals, arg
  end
end

if #KEYS > 0 then
  for _, command in ipairs {{'TYPE'}, {'DEL'}, {'RENAME', KEYS[1]}, {'HSET', 'f', 'v'}, {'HDEL', 'f'}} do
    if not redis.acl_check_cmd(command[1], KEYS[1], unpack(command, 2)) then
      return redis.error_reply('NOPERM this user may not run ' .. command[1])
    end
  end
end

-- What each key would hold after the rows tried so far.
local types = setmetatable({}, {__index = function(_, key) return redis.call('TYPE', key).ok end})
local found, replaced, unmatched = {}, 0, 0
for number, op, old, new in rows() do
  local holds = types[old]
  found[number] = holds == 'hash'
  if holds ~= 'none' and (holds ~= 'hash' or op == INSERT and not replace) then
    return {0, 0, number, old, holds}
  elseif op == INSERT then
    replaced = replaced + (found[number] and 1 or 0)
    types[new] = 'hash'
  elseif not found[number] then
    unmatched = unmatched + 1
  elseif op == DELETE then
    types[old] = 'none'
  elseif new ~= old then
    if types[new] ~= 'none' then return {0, 0, number, new, types[new]} end
    types[old], types[new] = 'none', 'hash'
  end
end

-- Lua can unpack only a few thousand values at once.
local function call(command, key, from, to)
  for at = from, to - 1, 1000 do
    redis.call(command, key, unpack(ARGV, at, math.min(at + 1000, to) - 1))
  end
end

for number, op, old, new, sets, removals, stop in rows() do
  if found[number] and op ~= UPDATE then
    redis.call('DEL', old)
  elseif found[number] and new ~= old then
    redis.call('RENAME', old, new)
  end
  if found[number] or op == INSERT then
    call('HSET', new, sets, removals)
    call('HDEL', new, removals, stop)
  end
end
return {replaced, unmatched, 0, '', ''}
