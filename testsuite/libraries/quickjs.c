// Runs a script that uses objects, closures, strings, sorting and regular expressions. The argument is the number of rounds.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quickjs.h"

static const char script[] =
    "let seed = 1; const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) >>> 12;"
    "const fibonacci = n => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);"
    "class Tree {"
    "  constructor(depth) { this.left = depth && new Tree(depth - 1); this.right = depth && new Tree(depth - 1); }"
    "  size() { return this.left ? 1 + this.left.size() + this.right.size() : 1; }"
    "}"
    "function primes(limit) {"
    "  const crossed = new Uint8Array(limit); let count = 0;"
    "  for (let i = 2; i < limit; i++) if (!crossed[i]) { count++; for (let j = i; j < limit; j += i) crossed[j] = 1; }"
    "  return count;"
    "}"
    "function escapes(x, y) {"
    "  let a = 0, b = 0, steps = 0;"
    "  while (a * a + b * b < 4 && steps < 50) { const next = a * a - b * b + x; b = 2 * a * b + y; a = next; steps++; }"
    "  return steps;"
    "}"
    "const numbers = Array.from({length: 5000}, random).sort((a, b) => a - b), counts = new Map();"
    "const text = numbers.map(number => number.toString(36)).join(' ');"
    "for (const word of text.match(/[a-m]\\w/g)) counts.set(word, (counts.get(word) ?? 0) + 1);"
    "const records = JSON.parse(JSON.stringify([...counts].map(([word, count]) => ({word, count}))));"
    "const area = numbers.reduce((sum, number, index) => sum + escapes(number / 4e5 - 2, index % 50 / 50), 0);"
    "[fibonacci(23), new Tree(13).size(), primes(60000), area, records.length, records[9].word].join(' ')";

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        JSRuntime *runtime = JS_NewRuntime();
        JSContext *context = JS_NewContext(runtime);
        JSValue result = JS_Eval(context, script, strlen(script), "script", JS_EVAL_TYPE_GLOBAL);
        if (JS_IsException(result)) return 1;
        const char *text = JS_ToCString(context, result);
        puts(text);
        JS_FreeCString(context, text);
        JS_FreeValue(context, result);
        JS_FreeContext(context);
        JS_FreeRuntime(runtime);
    }
}
