"""Each sample says in a comment, after `=>`, what is defined on that line."""

import re

import pytest

from tracemend.readers.code.outline import outline

SAMPLES = {
    "py": """
import pytest
class Pump(Base):  # => class Pump
    @property
    def speed(self): ...  # => function Pump.speed
    @speed.setter
    def speed(self, value): ...  # => function Pump.speed(setter)
    class Valve:  # => class Pump.Valve
        async def close(self):  # => function Pump.Valve.close
            def helper(): ...
if WINDOWS:
    def home(): ...  # => function home
else:
    def home(): ...  # => function home#2
@overload
def read(size: int): ...  # => function read(int)
def read(size): ...  # => function read
@pytest.fixture(scope="session")
def test_data(): ...  # => function test_data
class Contract:  # => class Contract
    @pytest.mark.parametrize("a", [1])
    def test_opens(self, a): ...  # => test Contract.test_opens
def create_app():  # => class create_app
    @app.get("/")
    def index(): ...  # => function create_app.index
    @app.post("/")
    def save(): ...  # => function create_app.save
""",
    "c": """
#include "unity.h"
#ifdef __cplusplus
extern "C" {
#endif
static const char *name(int id) { return "}"; }  // => function name
int (*handler(int id))(void) { return 0; }  // => function handler
API_EXPORT int CALLBACK start(char * RESTRICT name) {  // => function start
    FOR_EACH(item, list) { use(struct item, '{'); }
}
int old(a, b) int a; char *b; { return a; }  // => function old
int declared(void);
#ifdef WIDE
void put(wchar_t c) {  // => function put
#else
void put(char c) {
#endif
}
#if FAST
void copy(void) {}  // => function copy
#else
void copy(void) {}  // => function copy#2
#endif
#define MAKE(name) \\
    void name(void) {}
ISR(TIMER0_vect) { tick(); }  // => function ISR(TIMER0_vect)
void setUp(void) {}  // => function setUp
void test_stops(void) { TEST_ASSERT(1); }  // => test test_stops
int test_bit(int word) { return 1; }  // => function test_bit
TEST_SETUP(Pump) {}  // => function TEST_SETUP(Pump)
TEST(Pump, Stops) {}  // => test Pump.Stops
IGNORE_TEST(Pump, Leaks) {}  // => test Pump.Leaks
BEGIN_TEST_SUITE(pump)
TEST_SUITE_INITIALIZE(up) {}  // => function TEST_SUITE_INITIALIZE(up)
TEST_FUNCTION(pump_starts)  // => test pump_starts
{
}
END_TEST_SUITE(pump)
START_TEST(drains)  // => test drains
{
}
END_TEST
ZTEST(pump, primes) {}  // => test pump.primes
#ifdef __cplusplus
}
#endif
""",
    "cpp": """
namespace plant::water {
class EXPORT Pump final : public Base<int> {  // => class plant.water.Pump
    Q_OBJECT
 public:
    INLINE Pump(int a) : a_{a}, b_(2) {}  // => function plant.water.Pump.Pump
    ~Pump() override {};  // => function plant.water.Pump.~Pump
    Pump(Pump&&) = default;
    void stop(int seconds = 1) LOCKS_EXCLUDED(mutex) {}  // => function plant.water.Pump.stop(int)
    void stop(const Reason &why) const {}  // => function plant.water.Pump.stop(const Reason&,const)
    explicit operator bool() const { return 1; }  // => function plant.water.Pump.operator bool
    int operator()(int a) { return a; }  // => function plant.water.Pump.operator()
    virtual void prime() = 0;
};
}
template <class T>
T& Tank<T>::level() { return R"x(})x"; }  // => function Tank.level
template <> struct Hash<Pump> {  // => class Hash<Pump>
    auto of(Pump p) -> int { return 1'000; }  // => function Hash<Pump>.of
};
bool operator<(const A& a, const A& b) { return 1; }  // => function operator<
bool Tank::operator==(const Tank& b) { return 1; }  // => function Tank.operator==
struct URL {  // => class URL
    URL(int port) {}  // => function URL.URL
};
struct Plain { int a; };
namespace plant { namespace {
TEST_F(PumpTest,  // => test PumpTest.Stops
       Stops) {}
TYPED_TEST(Tanks, Fill) {}  // => test Tanks.Fill
INSTANTIATE_TEST_SUITE_P(All, Tanks, Values(1, 2));
TEST_P(Tanks, Drain) {}  // => test Tanks.Drain
} }
TEST_CASE("stops (at once); always", "[pump]") {  // => test stops (at once); always
    SECTION("dry") {}
}
TEST_CASE_METHOD(Fixture<int>, "say \\"hi\\"") {}  // => test say "hi"
SCENARIO("a dry tank") {}  // => test Scenario: a dry tank
TEST_SUITE("valves") {  // => class valves
    TEST_CASE("open") {}  // => test valves.open
}
BOOST_AUTO_TEST_SUITE(pumps)
BOOST_FIXTURE_TEST_CASE(primes, Fixture) {}  // => test primes
BOOST_AUTO_TEST_SUITE_END()
""",
    "java": """
package com.acme;
class Pump {  // => class Pump
    Pump() {}  // => function Pump.Pump
    void stop() {}  // => function Pump.stop()
    void stop(final Map<K, V> a, int b[]) {}  // => function Pump.stop(Map<K,V>,int[])
    void stop(String... why) {}  // => function Pump.stop(String...)
    enum Mode {  // => class Pump.Mode
        ON { void enter() {} };  // => function Pump.Mode.ON.enter
        abstract void enter();  // => function Pump.Mode.enter
    }
    @VisibleForTesting void reset() {}  // => function Pump.reset
    @org.junit.Test(timeout = 1) void a() {}  // => test Pump.a
    @ParameterizedTest @ValueSource(ints = {1, 2}) void b(int n) {}  // => test Pump.b
    @BeforeTest void testSetUp() {}  // => function Pump.testSetUp
}
@Test
class WithTestNG {  // => class WithTestNG
    public void stops() {}  // => test WithTestNG.stops
    @BeforeMethod public void prime() {}  // => function WithTestNG.prime
    private void help() {}  // => function WithTestNG.help
}
""",
    "old.java": """
public class PumpTest extends junit.framework.TestCase {  // => class PumpTest
    public void testStops() {}  // => test PumpTest.testStops
    void testWith(int speed) {}  // => function PumpTest.testWith
}
""",
    "kt": """
@file:JvmName("Pumps")
package com.acme
@Suppress("unused")
fun Pump.stop(after: Int = 0) = 1  // => function Pump.stop
@DisplayName("Pumps")
class PumpTest  // => class PumpTest
  private constructor() : Base() {
    @Test
    fun `stops when dry`() {}  // => test PumpTest.stops when dry
    val stored = 1
    val level: Int get() = 2  // => function PumpTest.level
    companion object { fun create() {} }  // => function PumpTest.create
    @Nested inner class Dry {  // => class PumpTest.Dry
        @Test fun alarms() {}  // => test PumpTest.Dry.alarms
    }
}
@Slow
actual class Valve {  // => class Valve
}
object Tank { fun fill() {} }  // => class Tank => function Tank.fill
""",
    "cs": """
namespace Acme.Plant;
public struct Pump : IPump {  // => class Pump
    public int Stored { get; set; }
    public int Level => 1;  // => function Pump.Level
    void Stop(ref int a) {}  // => function Pump.Stop(ref int)
    void Stop<T>(params T[] a) {}  // => function Pump.Stop(<T>,T[])
    void IPump.Stop() {}  // => function Pump.IPump.Stop
    public static Pump operator +(Pump a, Pump b) => a;  // => function Pump.operator+
#if SPANS
    void Fill(Span<byte> a)  // => function Pump.Fill
#else
    void Fill(byte[] a)
#endif
    {}
    [Fact] public void A() {}  // => test Pump.A
    [Trait("a", "b"), Theory, InlineData(1)] public void B(int n) {}  // => test Pump.B
    [TestCase(1)] public void C(int n) {}  // => test Pump.C
    [TestMethod] public void D() {}  // => test Pump.D
    [TestInitialize] public void E() {}  // => function Pump.E
}
""",
    "rs": """
struct Pump<T>(T);  // => class Pump
impl<T> Pump<T> {  // => class Pump(Pump<T>)
    pub fn stop(&self) {}  // => function Pump.stop
}
impl fmt::Display for Tank {  // => class Tank(Display)
    fn fmt(&self) {}  // => function Tank.fmt(Display)
}
impl<'a> Debug for &'a mut Tank {  // => class Tank(Debug for&mut Tank)
    fn fmt(&self) {}  // => function Tank.fmt(Debug for&mut Tank)
}
trait Valve { fn open(); }  // => class Valve => function Valve.open
mod elsewhere;
#[cfg(test)]
mod tests {  // => class tests
    #[cfg(test)]
    fn helper() {}  // => function tests.helper
    #[ignore]
    #[tokio::test(flavor = "multi_thread")]
    async fn stops() {}  // => test tests.stops
    #[rstest]
    #[case(1)]
    fn fills(#[case] n: u8) {}  // => test tests.fills
    proptest! {
        #[test]
        fn holds(n in 0..10u8) {}  // => test tests.holds
    }
}
""",
    "go": """
package pump
type Pump[T any] struct{}  // => class Pump
func (p *Pump[T]) Stop() {}  // => function Pump.Stop
func TestMain(m *testing.M) {}  // => function TestMain
func Testify(t *testing.T) {}  // => function Testify
func TestStops(t *testing.T) { t.Run("dry", func(t *testing.T) {}) }  // => test TestStops
func FuzzFill(f *testing.F) {}  // => test FuzzFill
func (s *Suite) TestFills() {}  // => test Suite.TestFills
func ExampleQuiet() {}  // => function ExampleQuiet
func ExampleStop() {  // => test ExampleStop
    // Output: stopped
}
""",
    "js": """
const stop = async () => {};  // => function stop
const speeds = pumps.map(p => p.speed);
Pump.prototype.start = function () {};  // => function Pump.start
module.exports = { fill() {} };  // => function fill
const api = { tanks: { drain: () => 1 } };  // => function api.tanks.drain
const View = memo(() => {  // => function View
  return <p />;
});
export default class extends Base {  // => class default
  get level() {}  // => function default.level
  set level(value) {}  // => function default.level(set)
  onClick = () => {};  // => function default.onClick
}
!(function () { function hidden() {} })();  // => function hidden
describe('Fan', function () {  // => class Fan
  beforeEach(() => { const f = () => 1; });  // => function Fan.beforeEach
  it('doesn\\'t ' + "stall", check);  // => test Fan.doesn't stall
  it.skip.each([1, 2])('runs at %i', (n) => {});  // => test Fan.runs at %i
  modes.forEach((mode) => { test(`is ${mode}`, () => {}); });  // => test Fan.is ${mode}
  it.todo('cools');  // => test Fan.cools
  it('cools', () => {});  // => test Fan.cools#2
});
function behavesLikeAFan() { it('spins', () => {}); }  // => test spins
/a/.test('b');
""",
    "ts": """
namespace Plant {
  export function stop(a: number): void;
  export function stop(a: unknown) {}  // => function Plant.stop
}
@Injectable()
export abstract class Pump<T> {  // => class Pump
  @Log() private async start(): Promise<void> {}  // => function Pump.start
  abstract fill(): void;  // => function Pump.fill
}
export const drain = (<T>(a: T) => a) as Drain;  // => function drain
test.describe('Fan', () => { test('runs', async () => {}); });  // => class Fan => test Fan.runs
""",
    "tsx": "export const View = (p: Props) => <p>{p.a}</p>;  // => function View\n",
    "php": """<?php
namespace App\\Tests;
function helper() {}  // => function helper
final class PumpTest extends TestCase {  // => class PumpTest
    public function testStops(): void {}  // => test PumpTest.testStops
    /** @test */
    public function it_fills() {}  // => test PumpTest.it_fills
    #[Test]
    public function drains() {}  // => test PumpTest.drains
    protected function setUp(): void {}  // => function PumpTest.setUp
}
""",
    "robot": """
*** Settings ***
Library    Pumps
*** Test Cases ***
Stops When Dry    # => test Stops When Dry
    [Tags]    REQ-1
    Stop
...    now
| Fills | Fill |    # => test Fills
*** Keywords ***
Stop    # => function Stop
    Log    stopped
""",
}


def by_name(text, extension, is_test_file=True):
    return {entry.name: entry for entry in outline(text, extension, is_test_file)}


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_definitions_are_those_that_the_sample_names(sample):
    text = SAMPLES[sample]
    expected = [
        (number, *claim.strip().split(" ", 1))
        for number, line in enumerate(text.split("\n"), 1)
        for claim in re.sub(r".*?(?:(?://|#) =>|$)", "", line, count=1).split("=>")
        if claim
    ]
    found = outline(text, sample.rpartition(".")[2], True)
    assert [(entry.first, entry.kind, entry.name) for entry in found] == expected


def test_an_overload_keeps_its_id_when_another_is_added_above():
    before = "class A {\nvoid f(int a) {}\nvoid f(long a) {}\n}"
    after = before.replace("{\n", "{\nvoid f(char a) {}\n", 1).replace("int a", "final int  b")
    assert by_name(after, "java").keys() - by_name(before, "java").keys() == {"A.f(char)"}


def test_a_test_has_its_declared_name_and_its_display_names():
    java = 'package a.b;\n@DisplayName("Pumps") class P extends Base<X> implements I, J {\n'
    java += '@Test @DisplayName("it \\"stops\\"") void s() {}\n}'
    found = by_name(java, "java")
    assert found["P.s"].report_names == [["a", "b", "P", "s"], ["a", "b", "Pumps", 'it "stops"']]
    assert (found["P"].bases, found["P.s"].parent) == (["Base", "I", "J"], "P")
    csharp = 'namespace A { class P {\n[TestCase(1, TestName = "one")] void S(int n) {}\n} }'
    assert by_name(csharp, "cs")["P.S"].report_names == [["A", "P", "S"], ["A", "P", "one"]]


def test_a_python_test_that_a_later_one_replaces_is_never_reported():
    found = by_name("def test_a(): pass\ndef test_a(): pass\n", "py")
    assert [entry.report_names for entry in found.values()] == [[], [["test_a"]]]


def test_a_function_of_the_product_is_no_test_for_its_name_alone():
    assert by_name("def test_line(): ping()\n", "py", False)["test_line"].kind == "function"
    assert by_name("void test_ram(void) {}\n", "c", False)["test_ram"].kind == "function"


@pytest.mark.parametrize(
    ("extension", "text", "names"),
    [
        ("py", "def good(): pass\ndef broken(:\n", []),
        ("java", "class A {\nvoid good() {}\nvoid open() {\n", []),
        ("java", "class A {\nvoid f() {\n  a b c;\n}\n}\n", ["A", "A.f"]),
        ("kt", "class A {\n  fun f() {\n    a.b()\n    by.c()\n  }\n}\n", ["A", "A.f"]),
        ("c", "void good(void) {}\nvoid open(void) {\n  if (a) {\n", ["good"]),
        ("js", "function good() {}\nfunction open() {\n  if (a) {\n", ["good"]),
    ],
)
def test_only_what_parsed_soundly_is_kept(extension, text, names):
    assert list(by_name(text, extension)) == names


def test_minified_and_deeply_nested_code_is_not_searched():
    assert outline("function f(){}" * 1000, "js", False) == []
    assert outline("function f(){}" * 1000 + "\n" * 100, "js", False) == []
    assert outline("void f() {}\n" + "a<\n" * 50_000, "cpp", False) == []
    assert len(outline("class A {\n" * 5000 + "}\n" * 5000, "java", False)) < 200
