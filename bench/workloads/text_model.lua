-- Parses a text into a document tree, builds a Markov model and a trie from it, and renders both.
local function checksum(text)
  local sum = 0
  for i = 1, #text - 7, 8 do sum = sum * 31 + string.unpack("i8", text, i) end
  return string.format("%d %x", #text, sum)
end

local function parse(text)
  local document = { tag = "body" }
  for line in text:gmatch("[^\n]+") do
    local paragraph = { tag = "p" }
    for sentence in line:gmatch("[^.]+") do
      local node = { tag = "span" }
      for word in sentence:gmatch("%a+") do node[#node + 1] = word end
      paragraph[#paragraph + 1] = node
    end
    document[#document + 1] = paragraph
  end
  return document
end

local function render(node)
  if type(node) == "string" then return node end
  local parts = {}
  for i, child in ipairs(node) do parts[i] = render(child) end
  return "<" .. node.tag .. ">" .. table.concat(parts, " ") .. "</" .. node.tag .. ">"
end

local function learn(document)
  local followers, trie = {}, {}
  for _, paragraph in ipairs(document) do
    for _, sentence in ipairs(paragraph) do
      for i = 3, #sentence do
        local key = sentence[i - 2] .. " " .. sentence[i - 1]
        followers[key] = followers[key] or {}
        table.insert(followers[key], sentence[i])
      end
      local node = trie
      for i = 1, math.min(#sentence, 4) do
        node[sentence[i]] = node[sentence[i]] or {}
        node = node[sentence[i]]
      end
    end
  end
  return followers, trie
end

local function babble(document, followers)
  local lines = {}
  for n, paragraph in ipairs(document) do
    local a, b = paragraph[1][1], paragraph[1][2]
    local line = a .. " " .. b
    for step = 1, 40 do
      local choices = followers[a .. " " .. b]
      if not choices then break end
      a, b = b, choices[(n + step) % #choices + 1]
      line = line .. " " .. b
    end
    lines[n] = line
  end
  table.sort(lines)
  return table.concat(lines, "\n")
end

local function count(trie)
  local nodes = 1
  for _, child in pairs(trie) do nodes = nodes + count(child) end
  return nodes
end

local text = assert(io.open(arg[1])):read("a")
for _, edition in ipairs({ text, text:upper() }) do
  local document = parse(edition)
  local followers, trie = learn(document)
  print(checksum(render(document)), checksum(babble(document, followers)), count(trie))
end
