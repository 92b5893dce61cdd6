// Runs a script that uses most of the interpreter. The argument is the number of rounds.
#include <stdio.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "local numbers, seed = {}, 1\n"
    "for i = 1, 20000 do seed = (seed * 48271) % 2147483647; numbers[i] = seed end\n"
    "table.sort(numbers, function(a, b) return a > b end)\n"
    "print(fib(25), numbers[1], numbers[10000], numbers[1] // -7, numbers[2] >> 3 ~ 5)\n"
    "local words = {}\n"
    "for i = 1, 5000 do words[i] = ('%x:%5.2f'):format(numbers[i], i / 7) end\n"
    "local text, count = table.concat(words, ' '):gsub('(%x+):', function(word) return word:reverse() end)\n"
    "print(#text, count, text:sub(-30):upper(), text:find('ab%d+', 1000))\n"
    "local squares = coroutine.wrap(function() for i = 1, 3000 do coroutine.yield(i * i) end end)\n"
    "local sum = 0\n"
    "for square in squares do sum = sum + math.sqrt(square) / 4 + square % 2.5 end\n"
    "print(sum, math.floor(-sum), 2 ^ 53, math.maxinteger + 1, tonumber('0x1p-2'))\n"
    "local doubled = setmetatable({}, {__index = function(_, key) return key .. key end})\n"
    "print(doubled.echo, select(2, pcall(error, {code = 42})).code, pcall(string.rep))\n"
    "print(string.unpack('<i3dz', string.pack('<i3dz', -5, 0.125, utf8.char(955))))\n"
    "print(load(string.dump(function(...) return select('#', ...) end))(1, nil, 3), collectgarbage())\n";

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        lua_State *state = luaL_newstate();
        luaL_openlibs(state);
        if (luaL_dostring(state, script)) return fprintf(stderr, "%s\n", lua_tostring(state, -1)), 1;
        lua_close(state);
    }
}
