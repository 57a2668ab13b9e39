"""Each sample has tags such as `<stop>`, which name what they belong to."""

import re

import pytest

from tracemend.core.artifacts import Artifacts
from tracemend.readers.code.index import FunctionIndex

SAMPLES = {
    "first line.go": "// <TestA>\nfunc TestA(t *testing.T) {}\n",
    "header.c": "// <file>\n\nvoid a(void) {}\n\n// <b>\n\n/* <b> */\n#if X\nvoid b() {}\n#endif",
    "licence.c": "/* Copyright dev-a\n <file> */\n// <a>\nvoid a(void) {}\n",
    "licence in lines.rs": "// SPDX-License-Identifier: MIT\n// <file>\n/// <a>\nfn a() {}\n",
    "inner doc.rs": "//! <file>\nfn a() {}\n// <b>\n#[test] // <b>\n\n#[ignore]\nfn b() {}\n",
    "conventions.c": "int CDECL a(void)\n{ // <a>\n}\nstatic void __stdcall b() {} // <b>\n",
    "doxygen.cpp": "int a;\n//! <b>\nvoid b() {}\n",
    "summary.cs": "class A {\n/// <A.B>\n[Fact]\nvoid B() {}\n}\n",
    "comments.robot": "*** Test Cases ***\nA\n    Log  <A>\n*** Comments ***\nB\n    <nothing>\n",
    "script.py": "#!/usr/bin/env python\n# <a>\ndef a(): pass\nb = 1  # <file>\ndef c(): pass\n",
    "docstrings.py": '''"""<file>"""
# <A>
@tagged("<A>")
class A:
    """<A>"""
    # <A.b>
    @tagged(
        "<A.b>")
    def b(self):
        """<A.b>"""
        # <A.b>
    # <A.c>
    def c(self): pass
''',
    "template.cpp": "int a;\n// <b>\ntemplate <class T>\nvoid b() {}\n// <file>\nvoid c();\n",
    "overloads.ts": "// <a>\nexport function a(b: 1): 1;\nexport function a(b: any) {}\n",
    "hashes.py": """
# <nothing>
# @pytest.mark.slow
# def test_a():
#     # <nothing>

#     assert a()
# <test_b>
def test_b(): pass

# <nothing>

# def test_c(): pass

# <d>
# def d(old):
def d(new): pass

'''
def test_e():
    "<nothing>"
'''
""",
    "lines.java": """class A {
    // <nothing>
//    @Test
//    void a() {
//        check("}"); // <nothing>
//    }
    // <A.b>
    @Test void b() {}
    /* <nothing>
       @Test
       void c()
       {
       } */
    @Test void d() {}
    // <nothing>
    // @Test void e() {}
    @Test void f() {}
    /**
     * <A.g>
     * void example() {}
     */
    void g() {}
    // <A.h>
    // @Test
    void h() {}
}""",
    "first.cc": "// <nothing>\n// TEST(A, B) {}\nTEST(A, C) {}\n",
    "never.cc": """
// <nothing>
#if 0 // for now
// <nothing>
TEST(A, B) {
#else
// <A.C>
TEST(A, C) {
#if 0
  // <A.C>
#endif
}
#endif
#if 1
#else
// <nothing>
TEST(A, D) {}
#endif
""",
    "raw string.cc": """// <nothing>
// TEST(A, B) {
//   check(R"(
//   {{ )");
// }
TEST(A, C) {}
""",
    "never.cs": "class A {\n#if false\n// <nothing>\n[Fact] void B() {}\n#endif\n}\n",
    "expression.cs": "class A {\n// <nothing>\n// [Fact]\n// void B() => C();\nvoid D() {}\n}\n",
    "names.kt": "class A {\n// <nothing>\n// @Test fun `a b`() {\n// }\nfun c() {}\n}\n",
    "attribute.rs": "// <nothing>\n// #[test]\n// fn a<'a>(b: &'a B) {\n// }\n#[test]\nfn b() {}\n",
    "example.go": "package a\n// <A> As in:\n//\n//\tfunc main() {\n//\t}\nfunc A() {}\n",
    "prose.c": '// <a>\n// Calls log("{}") and stop(pump).\n// if (dry) { stop(); }\nvoid a() {}\n',
    "blocks.js": """// <A>
describe('A', () => {
  // <nothing>
  // it('b', () => {
  // });
  // <nothing>
  // it('c', check)
  // <A.d>
  it('d', () => {});
});""",
    "cases.robot": """*** Test Cases ***
# <A>
A
    Log    <A>
# <nothing>
#B
#    [Tags]    <nothing>
# <C>
C
    Log    c
""",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_tag_belongs_to_what_it_names(name):
    text = SAMPLES[name]
    files = {"id": [name], "paths": [[name]], "body": [text]}
    special = {"file": name, "nothing": None}
    expected = {
        number: special.get(tag[1], f"{name}::{tag[1]}")
        for number, line in enumerate(text.split("\n"), 1)
        if (tag := re.search(r"<([\w.]+)>", line))
    }
    located = FunctionIndex(Artifacts.from_columns(files)).locate([name] * len(expected), expected)
    assert dict(zip(expected, located, strict=True)) == expected
