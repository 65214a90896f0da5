-- Appends to some records and returns a digest of them all. It runs before and after the load.
local parts = {}
for i = 1, 2000 do
  redis.call("APPEND", "record:" .. i, string.rep(i, i % 100))
  parts[i] = redis.call("GET", "record:" .. i)
end
return redis.sha1hex(table.concat(parts))
