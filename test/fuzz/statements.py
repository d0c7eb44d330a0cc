"""Random statements, appended to a draft. Nothing here is sure to be valid: the model decides.

A thread folds all that it loads into `sum`, and stores values made from it, so a stale byte spreads
to the results. `sum` never reaches an address.
"""

from dataclasses import dataclass, replace

from fuzz import expressions as x
from fuzz.draft import ELEMENT_SIZES, VARIABLE_ELEMENTS, Line, Pointer, assignment
from fuzz.expressions import BOOL, I32, U32, Expr, literal
from fuzz.subscripts import Subscripts, built_in

MAX_ARRAYS = 6
MAX_DEPTH = 4
VECTORS = {"uint8_t": ("uchar4", 4), "int": ("int2", 8), "float": ("float4", 16)}
FIELDS = {".id": (0, 4), ".weight": (4, 2), ".flag": (7, 1), ".pair[1]": (12, 4)}  # Of a Cell.
INTEGER_ATOMICS = ["atomicAdd", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"]
ATOMICS = {
    "int": [*INTEGER_ATOMICS, "atomicSub"],
    "unsigned": [*INTEGER_ATOMICS, "atomicSub"],
    "Wide": INTEGER_ATOMICS,
    "float": ["atomicAdd"],
    "double": ["atomicAdd"],
}


@dataclass(frozen=True)
class Place:
    """An lvalue."""

    cuda: str
    address: str
    size: int


class Statements(Subscripts):
    def prologue(self, axes: int) -> None:
        """Declares the thread's coordinates and its flat index."""
        draft = self.draft
        coordinates = [draft.declare(self.int_type(), self.coordinate(a), "i") for a in range(axes)]
        flat = coordinates[-1]
        for axis in reversed(range(axes - 1)):
            extent = built_in("gridDim", axis) * built_in("blockDim", axis)
            if axis == 0 and self.chance(0.4):
                extent = self.launch_value("pitch")
            elif self.chance(0.6):
                extent = self.launch_value(["width", "height"][axis])
                self.leave("return", x.compare(coordinates[axis], ">=", extent))
            flat = flat * extent + coordinates[axis]
        for coordinate in coordinates[::-1] if axes > 1 else []:
            draft.offer(values=coordinate)
        index = draft.declare(self.int_type(), flat, "i") if axes > 1 else flat
        draft.offer(values=index, distinct=index)
        draft.write(f"unsigned sum = {index.cuda};")

    def coordinate(self, axis: int) -> Expr:
        block, thread = built_in("blockIdx", axis), built_in("threadIdx", axis)
        size, blocks = built_in("blockDim", axis), built_in("gridDim", axis)
        usual = block * size + thread
        return self.pick(
            (10, lambda: usual),
            (2, lambda: block * self.draft.geometry.block[axis] + thread),
            (1, lambda: x.cast(self.int_type(), block) * x.cast(I32, size) + x.cast(I32, thread)),
            (1, lambda: thread * blocks + block),
            (0.5, lambda: (blocks - 1 - block) * size + thread),
            (0.5, lambda: usual - self.launch_value("small")),
            (1 if axis == 0 else 0, lambda: Expr("thread_x()", usual.python, U32)),
        )

    def step(self) -> None:
        """Some control flow or a declaration, then an access that it affects."""
        nested = len(self.draft.scopes) - 1
        if nested and self.chance(0.3):
            self.draft.close()
        can_nest = nested < MAX_DEPTH
        self.pick(
            (3, lambda: None),
            (3 * can_nest, self.open_if),
            (4 * can_nest / (1 + nested), self.open_loop),
            (1, self.if_else),
            (1, self.flag_from_loop),
            (
                2,
                lambda: self.leave(
                    self.random.choice(self.draft.scope.exits[::-1][:2]), self.guard()
                ),
            ),
            (2, self.declare_value),
            (1.5 * bool(self.draft.scope.mutable), self.change_value),
            (0.7, self.declare_pointer),
            (0.4, self.assume),
            (0.2, lambda: self.draft.write("if (sum % 11 == 0) return;")),
        )
        self.access()

    def open_if(self, condition: Expr | None = None) -> None:
        condition = condition or self.guard()
        self.draft.open(f"if ({condition.cuda})", f"if {condition.python}")

    def if_else(self) -> None:
        self.open_if()
        self.access()
        self.draft.close()
        self.draft.open("else", "else")

    def leave(self, how: str, condition: Expr) -> None:
        self.draft.write(f"if ({condition.cuda}) {how};", f"if {condition.python}: {how}")

    def assume(self) -> None:
        value = self.draft.declare(I32, self.lookup("jitter", self.leaf()) + self.leaf())
        claim = x.compare(value, "<", self.leaf() + self.random.randint(8, 10))
        self.draft.write(f"__builtin_assume({claim.cuda});", f"check({claim.python})")
        self.draft.offer(values=value)

    def declare_value(self) -> None:
        if self.chance(0.4):
            value = self.draft.declare(self.int_type(), self.distinct())
            self.draft.offer(distinct=value)
        else:
            value = self.draft.declare(self.int_type(), self.any())
        self.draft.offer(values=value, mutable=value)

    def change_value(self) -> None:
        target = self.random.choice(self.draft.scope.mutable)
        conditional = self.chance(0.6)
        if conditional:
            self.open_if()
        self.draft.statement(
            assignment(target, self.any(1) if self.chance(0.3) else target + self.uniform())
        )
        if conditional:
            self.draft.close()
        self.draft.offer(values=target)

    def declare_pointer(self) -> None:
        a = self.array(fresh=0.7)
        if self.chance(0.4):
            b, condition = self.draft.add_array(a.element, False), self.guard()
            cuda = f"({condition.operand} ? {a.cuda} : {b.cuda})"
            a = Pointer(cuda, f"({a.python} if {condition.python} else {b.python})", a.element)
        self.draft.offer(pointers=self.draft.declare_pointer(a + self.distinct()))

    def open_loop(self) -> None:
        self.pick(
            (5, self.counted_loop),
            (3, self.grid_stride_loop),
            (2, self.chunk_loop),
            (2, self.odd_loop),
            (1, self.pointer_loop),
        )

    def loop(self, counter: Expr | None, condition: Expr, step: Line) -> None:
        """Opens a loop, perhaps with a second induction variable or a bumped pointer."""
        draft, steps = self.draft, [step]
        if counter:
            draft.offer(values=counter)
        stride = self.launch_value(self.random.choice(["total", "total", "offset"]))
        if self.chance(0.25):
            second = draft.declare(self.int_type(), self.distinct(1))
            steps.append(assignment(second, second + stride))
            draft.offer(values=second, distinct=second)
        elif self.chance(0.25):
            pointer = draft.declare_pointer(self.array(fresh=0.8) + self.distinct(1))
            steps.append(self.bump(pointer, stride))
            draft.offer(pointers=pointer)
        draft.open_loop(self.random.choice(["for", "for", "for", "while", "do"]), condition, steps)

    @staticmethod
    def bump(pointer: Pointer, by: Expr) -> Line:
        return Line(f"{pointer.cuda} += {by.cuda}", f"{pointer.python} = {(pointer + by).python}")

    def counted_loop(self) -> None:
        bound = self.launch_value("small")
        down = self.chance(0.25)
        k = self.draft.declare(self.int_type(), bound - 1 if down else 0, "k")
        if down:  # An unsigned counter ends by wrapping around.
            condition = x.compare(k, ">=", 0) if k.type.signed else x.compare(k, "<", bound)
        else:
            condition = x.compare(k, self.random.choice(["<", "<", "!="]), bound)
        self.loop(k, condition, assignment(k, k - 1 if down else k + 1))
        self.draft.offer(counters=(k, bound))

    def grid_stride_loop(self) -> None:
        stride = built_in("gridDim") * built_in("blockDim")
        if stride_is_short := self.draft.geometry.extent(0) < self.draft.geometry.threads:
            stride = self.launch_value("total")
        k = self.draft.declare(self.int_type(), self.distinct(int(stride_is_short)), "k")
        self.loop(k, x.compare(k, "<", self.launch_value("length")), assignment(k, k + stride))
        self.only_distinct(k)

    def chunk_loop(self) -> None:
        """Each thread has a section of its own, which is regular or comes from a table."""
        owner, chunk = self.distinct(0), self.launch_value("small")
        begin, end = owner * chunk, (owner + 1) * chunk
        if self.chance(0.2):
            begin, end = self.lookup("starts", owner), self.lookup("starts", owner + 1)
        elif self.chance(0.5):
            end = x.extremum("min", end, self.launch_value("length"))
        k = self.draft.declare(self.int_type(), begin, "k")
        self.loop(k, x.compare(k, "<", end), assignment(k, k + 1))
        self.only_distinct(k)

    def only_distinct(self, value: Expr) -> None:
        self.draft.scopes[-1] = replace(self.draft.scope, distinct=(value,))

    def odd_loop(self) -> None:
        """A loop whose bounds depend on the thread, or whose counter is not a plain sequence."""
        start, small, r = self.any(1), self.launch_value("small"), self.random
        k = x.variable(self.draft.name("k"), self.int_type())
        near = x.cast(k.type, start + small * 2)
        first, condition, following = self.pick(
            (2, lambda: (start - small, x.compare(k, "<=", start + small), k + 1)),
            (
                2,
                lambda: (
                    start,
                    x.compare(k, r.choice(["<", "!="]), near),
                    k + r.choice([literal(1), literal(2), small]),
                ),
            ),
            (1, lambda: (start + small, x.compare(k, ">", start), k - r.randint(1, 3))),
            (1, lambda: (literal(0), x.compare(k, "<=", start % 5), k + 1)),
            (1, lambda: (literal(1), x.compare(k, "<", self.launch_value("power")), k * 2)),
            (1, lambda: (self.launch_value("power"), x.compare(k, ">", 0), k >> 1)),
            (
                1,
                lambda: (
                    x.cast(k.type, k.type.max - 1),
                    x.compare(k, "!=", x.cast(k.type, k.type.min + 2)),
                    k + 1,
                ),
            ),
            (1, lambda: (literal(0), x.both(x.compare(k, "<", small), self.guard(0)), k + 1)),
        )
        line = assignment(k, first)
        self.draft.write(f"{k.type.name} {line.cuda};", line.python)
        self.loop(k, condition, assignment(k, following))

    def pointer_loop(self) -> None:
        chunk = self.launch_value("small")
        p = self.draft.declare_pointer(self.array(fresh=0.8) + self.distinct(1) * chunk)
        end, op = self.draft.declare_pointer(p + chunk), self.random.choice(["<", "!="])
        condition = Expr(f"{p.cuda} {op} {end.cuda}", f"({p.python} {op} {end.python})", BOOL)
        self.loop(None, condition, self.bump(p, literal(1)))
        self.draft.offer(pointers=p)

    def flag_from_loop(self) -> None:
        """A guard that a loop leaves behind, as in kernels that shrink a tile at each step."""
        flag = self.draft.declare(BOOL, Expr("false", "False", BOOL), "flag")
        self.counted_loop()
        condition = self.guard()
        self.draft.statement(
            assignment(flag, x.either(flag, condition) if self.chance(0.2) else condition)
        )
        if self.chance(0.4):
            self.leave("break", self.guard(0))
        self.draft.close()
        self.draft.offer(conditions=flag)
        self.open_if(flag)

    def array(self, fresh: float, elements: tuple[str, ...] = (*ELEMENT_SIZES, "int")) -> Pointer:
        arrays = self.draft.arrays
        known = [a.pointer for a in arrays if a.pointer.element in elements]
        if known and (len(arrays) >= MAX_ARRAYS or not self.chance(fresh)):
            return self.random.choice(known)
        element = self.random.choice([*elements, *(p.element for p in known * 3)])
        unused = not any(a.is_variable and a.pointer.element == element for a in arrays)
        as_variable = element in VARIABLE_ELEMENTS and unused and self.chance(0.2)
        return self.draft.add_array(element, as_variable)

    def place(self, pointer: Pointer, index: Expr, may_cast: bool) -> Place:
        """An element, one of its fields, or a vector or byte that overlays the array."""
        element = pointer.element
        if may_cast and element in VECTORS and self.chance(0.25):
            view, size = (
                VECTORS[element] if element != "int" or self.chance(0.7) else ("uint8_t", 1)
            )
            cuda = f"reinterpret_cast<{view}*>({pointer.cuda})[{index.cuda}]"
            return Place(cuda, f"advance({pointer.python}, {index.python} * {size})", size)
        whole = Place(
            f"{pointer.cuda}[{index.cuda}]", (pointer + index).python, ELEMENT_SIZES[element]
        )
        if element == "Cell" and self.chance(0.7):
            name, (offset, size) = self.random.choice([*FIELDS.items()])
            return Place(whole.cuda + name, f"{whole.address} + {offset}", size)
        return whole

    def touch(self, cuda: str, kind: str, place: Place, conditional: bool = False) -> None:
        """The model takes an access that depends on `sum` as made."""
        if conditional:
            cuda = f"if (sum & {1 << self.random.randrange(8)}) {cuda}"
        python = f"access({self.draft.sites}, '{kind}', {place.address}, {place.size})"
        self.draft.statement(Line(cuda, python))
        self.draft.sites += 1

    def access(self) -> None:
        self.pick((4, self.load), (5, self.store), (1, self.atomic))

    def target(self, index: Expr, fresh: float) -> Place:
        """A place in an array, or near a local pointer, perhaps under a guard on its subscript."""
        if self.draft.scope.pointers and self.chance(0.6):
            near = literal(0) if self.chance(0.7) else self.launch_value("offset")
            return self.place(self.draft.scope.pointers[-1], near, may_cast=False)
        if self.chance(0.15):
            bound = self.launch_value(self.random.choice(["count", "length"]))
            inside = x.compare(index, "<", bound)
            self.open_if(x.both(x.compare(index, ">=", 0), inside) if index.type.signed else inside)
        return self.place(self.array(fresh), index, may_cast=True)

    def load(self) -> None:
        index = self.any(self.random.choice([1, 2, 2, 3]))
        place = self.target(self.tamed(index) if self.chance(0.2) else index, fresh=0.6)
        self.touch(f"fold(sum, {place.cuda})", "read", place, self.chance(0.05))

    def store(self) -> None:
        if self.chance(0.08):  # One thread of each block, or of the grid.
            self.open_if(
                x.compare(
                    self.random.choice([built_in("threadIdx"), self.leaf()]),
                    "==",
                    self.launch_value("shift"),
                )
            )
            place = self.target(self.any(1), fresh=0.8)
        else:
            place = self.target(self.distinct(), fresh=0.75)
        if self.chance(0.25):
            self.touch(f"fold(sum, {place.cuda})", "read", place)
        self.touch(f"put({place.cuda}, sum)", "write", place, self.chance(0.1))

    def atomic(self) -> None:
        pointer = self.array(0.8, (*ATOMICS,))
        place = self.place(
            pointer, self.tamed(self.any()) if self.chance(0.5) else self.any(), False
        )
        function = self.random.choice(ATOMICS[pointer.element])
        # Sums of small whole numbers are exact, so floating-point ones do not depend on the order.
        amount = "sum % 16" if pointer.element in ("float", "double") else "sum"
        if function == "atomicAnd":
            amount = "~(1u << sum % 32)"
        self.touch(f"{function}(&{place.cuda}, {pointer.element}({amount}))", function, place)
