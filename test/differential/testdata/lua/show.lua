-- Runs the program in ARGV[1], and spells out its results or its error as one string.
local function show(value, depth)
  local kind = type(value)
  if kind == 'number' then
    return string.format('%.17g', value)
  elseif kind == 'string' then
    return string.format('%q', value)
  elseif kind == 'nil' or kind == 'boolean' then
    return tostring(value)
  elseif kind ~= 'table' or depth == 0 then
    return kind
  end
  local fields = {}
  for k, v in next, value do
    fields[#fields + 1] = show(k, 0) .. '=' .. show(v, depth - 1)
  end
  table.sort(fields)
  return '{' .. table.concat(fields, ',') .. '}'
end

local function report(...)
  local shown = {...}
  for i = 1, select('#', ...) do
    shown[i] = show(shown[i], 4)
  end
  return table.concat(shown, ' ')
end

local program, message = loadstring(ARGV[1], '=program')
if not program then
  return 'syntax: ' .. message
end
return report(xpcall(program, function(err) return err end))
