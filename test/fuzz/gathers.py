"""Random kernels whose subscripts come from index arrays, for the scenarios of irregular.py.

A *hop* leads from one row to others: it opens a scope in which a new variable is a row. The rules
in Inputs/irregular/scene.h make every hop safe, so hops can follow each other in any order.
"""

from dataclasses import dataclass
from random import Random

# {r} is the row from which a hop starts, {j} the one that it finds, and {k} a variable of its own.
# Each line that ends in an opening brace is closed after the body.
LOADS = [
    "int {j} = indices[{r}];",
    "int {j} = indices[slots * {r} + q];",
    "int {j} = indices[q * n + {r}];",
    "int {j} = permutation[{r}];",
    "long long {j} = permutation[n - 1 - {r}];",
    "unsigned {j} = reinterpret_cast<const unsigned short*>(indices)[2 * {r}];",
    "int {j} = reinterpret_cast<const unsigned char*>(permutation)[4 * {r}] % n;",
    "int2 {k} = reinterpret_cast<const int2*>(indices)[{r}];\nint {j} = max({k}.x, {k}.y);",
    "int {j} = __ldg(indices + {r});",
    "int {j} = in[{r}] % 2 ? indices[{r}] : permutation[{r}];",
    "int {j} = (q == 2 ? permutation : indices)[{r}];",
    "int {j} = holey[{r}];\nif ({j} >= 0 && {j} < n) {{",
    "int {j} = holey[{r}];\nif (unsigned({j}) >= unsigned(n)) {j} = {r};",
    "int {j} = min(max(holey[{r}], 0), n - 1);",
    "if (counts[{r}] > 0) {{\nint {j} = lists[{r}];",
    "if (weights[{r}] > 1.5f) {{\nint {j} = lists[n + {r}];",
    "int {j} = starts[{r}] / slots % n;",
    "int {j} = {r};\nfor (int {k} = 0; {k} < q; {k}++) {j} = indices[{j}];",
    "int {j} = 0;\nfor (int {k} = n; {k} - {j} > 1;)\n"
    "    (starts[({j} + {k}) / 2] <= 2 * {r} ? {j} : {k}) = ({j} + {k}) / 2;",
]
LOOPS = [
    "for (int {k} = starts[{r}]; {k} < starts[{r} + 1]; {k}++) {{\nint {j} = indices[{k}];",
    "for (int {k} = starts[{r} + 1]; {k}-- > starts[{r}];) {{\nint {j} = indices[{k}];",
    "for (int {k} = starts[{r}] + q - 1; {k} < starts[{r} + 1]; {k} += q) {{\n"
    "int {j} = indices[{k}];",
    "for (const int* {k} = indices + starts[{r}]; {k} != indices + starts[{r} + 1]; ++{k}) {{\n"
    "int {j} = *{k};",
    "for (int {k} = starts[{r}]; {k} < starts[{r} + 1]; {k}++) {{\nint {j} = {k} / slots;",
    "for (int {k} = 0; {k} < counts[{r}]; {k}++) {{\nint {j} = lists[{k} * n + {r}];",
    "for (int {k} = 0; {k} < slots; {k}++) {{\nif ({k} >= weights[{r}]) break;\n"
    "int {j} = lists[{k} * n + {r}];",
    "for (int {k} = 0; {k} < slots; {k}++) {{\nint {j} = holey[slots * {r} + {k}];\n"
    "if ({j} < 0 || {j} >= n) break;",
    "for (int {k} = 0; {k} <= q; {k}++) {{\nint {j} = holey[{k} * n + {r}];\n"
    "if ({j} < 0 || {j} >= n) continue;",
    "for (int {k} = 0, {j} = {r}; {k} < 3 && {j} >= 0 && {j} < n; {k}++, {j} = holey[{j}]) {{",
]
ARITHMETIC = [
    "int {j} = ({r} + p) % n;",
    "int {j} = n - 1 - {r};",
    "int {j} = {r} ^ q;",
    "int {j} = {r} / q;",
    "int {j} = {r} - q;\nif ({j} >= 0) {{",
    "int {j} = int(float({r}) * 0.75f);",
    "int {j} = {r} + in[{r}] % 4 < n ? {r} + in[{r}] % 4 : 0;",
]
GUARDS = ["in[{r}] % 3 != 0", "{r} % 4 < q", "{r} > p", "counts[{r}] != q", "sum % 4 != 1"]
EXITS = ["if (sum % 5 == 0) break;", "if (in[{r}] % 4 == 0) continue;", "if ({r} < p) break;"]

# A kernel either updates the rows that it finds, in one way whose order does not matter, or it
# reads them and then stores into places that only its thread has.
UPDATES = [
    "atomicAdd(&out[{r}], sum);",
    "atomicAdd(&out[{r}], in[{r}] + 1);",
    "atomicXor(&out[{r}], sum);",
    "atomicMax(&out[{r}], sum);",
    "out[{r}] = in[{r}] + p;",
]
READS = ["sum = 31 * sum + in[{r}];", "sum += in[{r}] ^ in[{r} ^ 1];", "sum += 3 * {r} + in[{r}];"]
STORES = [
    "out[i] = sum;",
    "out[i] += sum;",
    "out[permutation[i]] = sum;",
    "out[permutation[i]] += sum;",
    "out[permutation[permutation[i]]] ^= sum;",
    "if (sum % 3 != 0) out[permutation[(i + p) % n]] = sum;",
    "if (counts[i] > 1) out[permutation[i]] = sum;",
    "reinterpret_cast<unsigned char*>(out)[4 * permutation[i] + q] = sum;",
    "for (int k = starts[i]; k < starts[i + 1]; k++) wide[k] += sum + k;",
    "if (starts[i] < starts[i + 1]) wide[starts[i]] = sum;",
]

THREAD = "blockIdx.x * blockDim.x + threadIdx.x"
STRIDING = f"for (int i = {THREAD}; i < rows; i += gridDim.x * blockDim.x) {{"
# Each head defines the thread's row i, and the row from which its hops start.
HEADS = [
    f"int i = {THREAD}, first = i;\nif (i >= rows) return;",
    f"unsigned i = {THREAD}, first = i;\nif (i < rows) {{",
    f"{STRIDING}\nint first = i;",
    f"__shared__ int tile[96];\nint i = {THREAD};\ntile[threadIdx.x] = indices[i];\n"
    "__syncthreads();\nint first = tile[blockDim.x - 1 - threadIdx.x];\nif (i < rows) {",
]


@dataclass(frozen=True)
class Gather:
    name: str
    definition: str

    @property
    def entry(self) -> str:
        """Its `Generated` in scenario.h."""
        return f'{{"{self.name}", {self.name}, {str(STRIDING in self.definition).lower()}}}'


def scoped(text: str, body: list[str]) -> list[str]:
    """The lines of `text` and then the body, with each scope indented and closed."""
    for line in reversed(text.splitlines()):
        opens = line.endswith("{")
        body = [line, *(f"    {inner}" for inner in body), "}"] if opens else [line, *body]
    return body


def chain_of_hops(random: Random, number: int, access: str) -> list[str]:
    levels = random.choice([1, 1, 1, 2, 2, 3])
    kinds = random.choices([LOADS, LOOPS, ARITHMETIC], [4, 4, 1], k=levels)
    row, lines, loops = "first", [], 0
    for level, kind in enumerate(kinds):
        loops += kind is LOOPS
        found = f"j{number}{level}"
        # Loops within loops would make a few long rows take most of the time.
        hop = random.choice(LOADS if kind is LOOPS and loops > 1 else kind)
        lines.append(hop.format(r=f"int({row})" if level else row, j=found, k=f"k{number}{level}"))
        row = found
        if random.random() < 0.2:
            lines.append(f"if ({random.choice(GUARDS).format(r=row)}) {{")
        if loops and random.random() < 0.2:
            lines.append(random.choice(EXITS).format(r=row))
    return scoped("\n".join(lines), [access.format(r=row)])


def random_gather(random: Random, name: str) -> Gather:
    update = random.choice(UPDATES) if random.random() < 0.35 else None
    body = ["unsigned sum = in[i];" if random.random() < 0.5 else "unsigned sum = i + 1;"]
    for number in range(random.choice([1, 1, 1, 2])):
        body += chain_of_hops(random, number, update or random.choice(READS))
    body += [] if update else [random.choice(STORES)]
    head = random.choices(HEADS, [4, 2, 3, 1])[0]
    lines = scoped(f"__global__ void {name}(PARAMETERS) {{\n{head}", body)
    return Gather(name, "\n".join(lines))


def has_foreign_kernel(seed: int) -> bool:
    """See changes.h."""
    return seed % 4 == 3


def random_source(seed: int, kernel_count: int) -> str:
    random = Random(seed)
    kernels = [random_gather(random, f"k{i}") for i in range(kernel_count)]
    entries = "".join(f"        {kernel.entry},\n" for kernel in kernels)
    main = f"    return run_scenarios(argc, argv, {{\n{entries}    }});\n"
    head = "#define HAS_FOREIGN_KERNEL\n" * has_foreign_kernel(seed)
    head += '#include "irregular/scenario.h"'
    parts = [head, *(kernel.definition for kernel in kernels)]
    return "\n\n".join([*parts, f"int main(int argc, char** argv) {{\n{main}}}\n"])
