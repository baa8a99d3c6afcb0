-- Prints the same here as under Lua 5.4. After a change: TZ=UTC lua5.4 lua54.lua > lua54.txt
local function show(...)
  local parts = table.pack(...)
  for i = 1, parts.n do
    parts[i] = type(parts[i]) == "string" and '"' .. parts[i]:gsub("[^ -~]", function(c) return "\\" .. c:byte() end) .. '"' or tostring(parts[i])
  end
  print(table.concat(parts, " "))
end
local function try(f, ...)
  local result = table.pack(pcall(f, ...))
  if result[1] then return table.unpack(result, 2, result.n) end
  return "error"
end

-- numbers
show(1, 1.0, -0.0, 10 / 2, 7 / 2, 2 ^ 10, 1e3, 0x10, 010, 0xA.8p1, .5, 5., 1e-5, 0.1 + 0.2, 1 / 3, 1 / 0, -1 / 0, 1e999)
show(7 % 3, -7 % 3, 7 % -3, -7 % -3, 7.5 % 2, -7.5 % 2, 5 % math.huge, try(function() return 1 % 0 end), -2 ^ 2, 2 ^ -1)
show("010" + 0, "0x10" + 0, "1e1" + 0, " 5 " * 2, "1.50" * 2, -"3", 10 .. 20, 1.5 .. "", try(function() return "1_0" + 0 end))
for _, s in ipairs { "3e4", "010", "0x1F", "1e", "", " ", "inf", "nan", "0b1", "1_0", "+5", "-5", "--5", "+-5", "5.", ".5", ".", "0x", "0x.8", "1 2", "\r5\n", "1e+2", "1-2", "-0", "-0.0", "0x1e+1" } do
  show(s, tonumber(s))
end
show(tonumber("ff", 16), tonumber("-101", 2), tonumber("2", 2), tonumber("zZ", 36), tonumber("1.5", 10), tonumber(nil), tonumber({}), tonumber("", 10))
local big = 9007199254740993
show(big, big + 1, big - 2, big * 1000, -big, big % 10, big .. "", big == big + 0, big == 2 ^ 53, big > 2 ^ 53, 2 ^ 53 < big, big <= 1e300, big > -1e300)
show(math.maxinteger, math.mininteger, math.maxinteger + 0 == math.maxinteger, math.abs(-big), math.max(1, big, 2.5), math.min(big, big + 1), math.floor(big))
show(math.floor(-1.5), math.ceil(1.2), math.floor("2.5"), math.fmod(-7, 3), math.fmod(7, -3.0), math.tointeger(3.0), math.tointeger(3.5), math.type(1), math.type(1.0), math.type("1"))
show(math.sqrt(16), math.log(1000, 10), math.log(8, 2), math.exp(0), math.ult(1, -1), math.pi, 1 == 1.0, 0 / 0 == 0 / 0, "1" == 1, 1 < 1.5, -1 < -0.5, -1 <= -1.5)
show(math.modf(3.5)) show(math.modf(-3.5)) show(math.modf(5)) show(math.modf(math.huge))
for i = big, big + 1 do show(i) end
for i = math.maxinteger - 1, math.maxinteger do show(i) end
for i = 1, 2, 0.5 do show(i) end
for i = 3, 1.5, -1 do show(i) i = 0 end
show(try(function() for _ = 1, 2, 0 do end end), try(function() return 1 < "2" end))

-- tables
local t = { [big] = "big", [2.0] = "two", [1.5] = "half", [100000] = "far" }
show(t[big + 0], t[big - 1], t[2], t[4 / 2], t[3 / 2], t[1e5], t[0 / 0], try(function() t[0 / 0] = 1 end))
t = { big + 2, 1, big, 2.5 }
table.sort(t) show(table.concat(t, ","))
table.sort(t, function(a, b) return a > b end) show(table.unpack(t))
t = { 1, 2, 3 }
t[3] = nil table.sort(t) table.insert(t, 9) table.insert(t, 1, 8)
show(table.remove(t), table.remove(t, 1), #t, table.remove({}), try(table.insert, t, 9, 1), try(table.concat, t, ",", 1, 5), table.unpack(table.move({ 1, 2, 3 }, 1, 3, 2)))
t = {}
for i = 1, 70000 do t[#t + 1] = i end
local count = 0
for k, v in pairs(t) do if k == v then count = count + 1 end end
show(#t, count, t[70000], select("#", 1, nil), select(-1, 1, 2), select(2, 1, 2, 3))
local function two() return "x", "y" end
t = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, name = two(), two() }
show(#t, t[1], t[50], t[51], t[52], t.name, #{ 1, 2, name = two() }, #{ two(), two() }, #{ (two()) })
local meta = { __add = function() return "add" end, __concat = function() return "cat" end, __len = function() return 7 end, __eq = function() return 1 end,
  __lt = function() return 1 end, __le = function() return nil end, __unm = function() return "unm" end, __tostring = function() return "object" end,
  __index = function(_, k) return k end, __call = function(_, a) return a end, __pairs = function() return next, { 5 } end }
local object = setmetatable({}, meta)
show(object + 1, 1 + object, "a" .. "b" .. object, #object, object == {}, object < 1, 1 >= object, -object, tostring(object), object.x, object(4), rawlen(object), rawequal(object, {}))
for k, v in pairs(object) do show(k, v) end

-- statements
do
  local a, b = 1, 2
  a, b = b, a
  local list, i = {}, 1
  i, list[i] = i + 1, 20
  a, list.x, list.y = a, two()
  show(a, b, i, list[1], list[2], list.x, list.y)
end
do
  local function last(p) local kept = "kept" p = tostring(p) return p, kept end
  local function rest(arg, ...) local first first = ... return arg, first, (...) end
  local f = 1
  local f = function() return f end
  show(last(1)) show(rest(1, 2, 3)) show(f(), (function() return 1 + 1 end)(), (function(...) return #{ ... } end)())
end
do
  local n = 0
  local function bump() n = n + 1 end
  pcall(error, "x") bump()
  for i = 1, 3 do if i == 2 then goto continue end bump() ::continue:: end
  xpcall(function(a) bump() error(a) end, function(e) n = n + e end, 10)
  show(n)
  local closures = {}
  for i = 1, 3 do
    local own = i
    closures[i] = function() own = own + 10 return own end
    if i == 3 then local inner = "inner" closures[4] = function() return inner end break end
  end
  local a, b, c, d, e, f, g = 1, 2, 3, 4, 5, 6, 7
  show(closures[1](), closures[1](), closures[2](), closures[4](), a + b + c + d + e + f + g)
  repeat local done = n > 15 bump() until done
  for k in next, { 1 } do show(k, n) end
  local account = { total = 0 }
  function account:add(x) self.total = self.total + x return self end
  local function factorial(x) return x < 2 and 1 or x * factorial(x - 1) end
  show(account:add(1):add(2).total, factorial(20))
end
for _, a in ipairs { 1, false, "nil" } do
  for _, b in ipairs { 2, false, "nil" } do
    local a, b = a, b
    if a == "nil" then a = nil end
    if b == "nil" then b = nil end
    local x = 0
    x = a and b or x
    show(a and b, a or b, not a, a and not b, x, a and nil, a and false, a and true, a or nil, a or false, a or true, a or "s", a and two(), (a or b) and 3, (a and "p" or "q") .. "r")
    if a and b or not a then show("first") elseif not (a == b) or b ~= "x" then show("second") end
  end
end
show(select(2, pcall(error, { code = 1 })).code, select(2, pcall(error, "100%d")), select(2, pcall(assert, false, "50%s")), pcall(error))

-- strings
show("\x41\u{e9}\u{20AC}\0651\z
      b", 'a\
b', [==[
x]]y]==], #"\u{7FFFFFFF}") --[= not a long comment
show(("a\xe9\xc3\xa9"):upper(), ("A\xc3\x89"):lower(), ("abc"):byte(), ("abc"):byte(-1), ("abc"):byte(0), ("abc"):byte(1, -1))
show(("abc"):sub(0), ("abc"):sub(-2), ("abc"):sub(2, 100), ("abc"):sub(-100, -3), ("abc"):sub(3, 2), ("abc"):sub(math.mininteger, math.maxinteger), try(string.sub, "abc", 1.5))
show(("ab"):rep(3, "-"), ("x"):rep(0), ("x"):rep(-1), ("abc"):reverse(), string.len(123), try(string.char, 256), "a" < "B", "a\0b" < "a\0c")
for _, case in ipairs {
  { "hello world", "o w" }, { "hello", "" }, { "hello", "l*" }, { "a.b", "." }, { "THE (quick) fox", "%((%a+)%)" }, { "THE (q(u)ick) fox", "%b()" },
  { "THE (quick) fox", "%f[%a]%a+" }, { "abcabc", "(a)(b)c%1" }, { "abc", "()b()" }, { "  x  ", "^%s*(.-)%s*$" }, { "a-b]", "[]-]" }, { "a^b$", "^b$" },
  { "a\0b", "%g+" }, { "\xc3\xa9a", "%w" }, { "a,b,,c", "[^,]*" }, { "abc", "%" }, { "abc", "[a" }, { "abc", "(a" }, { "abc", "a)" }, { "aaa", "^a" }, { "a+b", "[%a+-]?b" }, { "abc", "%1" },
} do
  local s, p = case[1], case[2]
  show(try(string.find, s, p)) show(try(string.match, s, p, -4)) show(try(string.gsub, s, p, "<%0|%1>"))
  show(try(function() local all = {} for a in s:gmatch(p) do all[#all + 1] = a end return table.concat(all, "/") end))
end
show(("a.b"):find(".", 1, true)) show(("abc"):find("", 4)) show(("abc"):find("", 5)) show(select("#", ("abc"):match("x")))
show(("abc"):gsub("%w", { a = 1, b = false })) show(("abc"):gsub("%w", "%%", 2)) show(("abc"):gsub("b", 5)) show(("abc"):gsub(".", "x", 0))
show(try(string.gsub, "abc", "b", "%x"), try(string.gsub, "abc", "b", "%2"), try(string.gsub, "abc", "b", function() return {} end))
show(string.format("%d|%5d|%-5d|%05d|%+d|%.3d|%x|%X|%#x|%o|%c|%i|%%", big, 42, 42, -42, 42, 7, -1, 255, 255, 8, 200, "010"))
show(string.format("%f|%.2f|%10.3f|%-8.1f|%08.2f|%e|%g|%g|%g|%.3g|%G|%.0f|%5.1f", 1.5, 2.675, math.pi, 2, -1.5, 12345.678, 0.1 + 0.2, 1e20, 100000, 1234.5, 1e-10, 2.5, 1 / 0))
show(string.format("%s|%s|%s|%5s|%-5s|%.2s|%q|%q", nil, 1.0, big, "\xc3\xa9", "a", "abc", 'a"\n\0\r1', 5), try(string.format, "%d", 1.5), try(string.format, "%d", "x"), try(string.format, "%d"), try(string.format, "%y", 1), string.format("%d", 3.0))
show(utf8.char(72, 228, 8364, 128512), utf8.len("h\u{e4}"), utf8.len("a\xff")) show(utf8.codepoint("h\u{e4}\u{20ac}", 1, -1))
for n = -4, 5 do show(utf8.offset("h\u{e4}\u{20ac}", n)) end
for at, code in utf8.codes("h\u{e4}\u{20ac}") do show(at, code) end
show(os.date("!%Y-%m-%d %H:%M:%S|%a %A %b %B %c|%C %D %e %F %g %G %I %j %p %r %R %T %u %U %V %w %W %x %X %y %z %%", 1704412800 + 47045), os.date("!*t", 86400).wday)
show(os.time { year = 2024, month = 14, day = 1 } - os.time { year = 2025, month = 2, day = 1, hour = 11 }, try(os.time, { year = 2024 }), try(os.date, "%Q"), os.difftime(5, 3))
