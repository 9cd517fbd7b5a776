-- Calls, tables and strings, in roughly equal shares of the time.
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end

local function calls()
  local sum = fib(31)
  for i = 1, 1000000 do
    sum = sum + math.max(i % 7, 3) + select(2, pcall(math.abs, -i))
  end
  return sum
end

local function tables()
  local sum = 0
  for round = 1, 10 do
    local list, index = {}, {}
    for i = 1, 30000 do
      list[i] = { key = i * 7919 % 30011, round = round }
      index[list[i].key] = i
    end
    table.sort(list, function(a, b) return a.key < b.key end)
    for key, i in pairs(index) do sum = sum + key + list[i].key end
  end
  return sum
end

local function strings()
  local size = 0
  for _ = 1, 15 do
    local words = {}
    for i = 1, 20000 do words[i] = ("%d:%s"):format(i, ("ab"):rep(i % 5)) end
    local text = table.concat(words, " "):gsub("%d+", string.reverse)
    for word in text:gmatch("%S+") do size = size + #(word:upper() .. "!") end
  end
  return size
end

print(calls(), tables(), strings())
