"""ren-opt's flags, beyond what tests/lit/tools/ren-opt shows."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.tools import require

FUNCTION = "func.func @f() {\n  return\n}\n"


def tag(result):
    assert result.exit_code == 0, result.stderr
    return re.search(r'tag = "(.*?)"', result.stdout)[1]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--toy-tag=word=a times=2", "-toy-tag", "--toy-tag=word=b side=left"], "baax"),
        (["--pass-pipeline=builtin.module(toy-tag{word=a loud},toy-tag{loud=false})"], "Ax"),
        (["-pass-pipeline", " builtin.module( func.func( toy-tag ) , toy-tag ) "], "xx"),
        (["--pass-pipeline=builtin.module(any(toy-tag))"], "x"),
        (["-p", "toy-tag{sizes=1,2 word='a, (b}'},toy-tag{sizes={3}}"], "a, (b}12x3"),
        (["--passes=func.func(toy-tag)", "-"], "x"),
        (["-p=builtin.module(toy-tag)", "--verify-each=0", "--mlir-timing=false"], "x"),
        (["--no-implicit-module", "--pass-pipeline=func.func(toy-tag)"], "x"),
    ],
)
def test_ways_to_name_passes(opt, arguments, expected):
    result = opt(*arguments, input=FUNCTION)
    assert (tag(result), result.stderr) == (expected, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--toy-tg"], "unknown option '--toy-tg'; did you mean '--toy-tag'?"),
        (["--split-input"], "did you mean '--split-input-file'?"),
        (["-p", "toy-tg"], "registered pass or pass pipeline; did you mean 'toy-tag'?"),
        (["--mlir-print-ir-after=toy-tg"], "did you mean 'toy-tag'?"),
        (["--toy-tag=wrd=a"], "pass 'toy-tag' has no option 'wrd'; did you mean 'word'?"),
        (["--toy-tag=times=many"], "takes an integer, but was given 'many'"),
        (["--toy-tag=times"], "takes an integer, but was given nothing"),
        (["--toy-tag=side=up"], "takes left or right"),
        (["--toy-tag=times=1 times=2"], "is given twice"),
        (["--toy-tag==1"], "expected name=value"),
        (["--toy-act"], "needs the option 'how'"),
        (["-p", "ren-pipeline{k=1}"], "is a pipeline and has no options"),
        (["--pass-pipeline=toy-tag"], "e.g. 'builtin.module(toy-tag)'"),
        (["--pass-pipeline=func.func(toy-tag)"], "can't run 'func.func' pass manager"),
        (["-p", "func.fnuc(toy-tag)"], "did you mean 'func.func'?"),
        (["-p", "toy-tag(toy-tag)"], "the options of a pass go in braces"),
        (["-p", "func.func(func.return(toy-tag))"], "it is not isolated from above"),
        (["-p", "toy-tag,,toy-tag"], "expected the name of a pass"),
        (["-p", "func.func(toy-tag"], "expected ',' or ')'"),
        (["-p", "toy-tag)"], "expected ',' or the end"),
        (["-p", "toy-tag{word=a"], "missing closing '}'"),
        (["-p", "any(" * 2000], "more than 32 levels"),
        (["--toy-tag", "--pass-pipeline=builtin.module()"], "can't be used with individual"),
        (["-p", "toy-tag", "-p", "toy-tag"], "can't be used with another '-p'"),
        (["--verify-each=perhaps"], "takes true or false"),
        (["--mlir-timing-display=pie"], "'pie' is not one of"),
        (["--mlir-pass-pipeline-local-reproducer"], "needs --mlir-pass-pipeline-crash"),
        (["--run-reproducer"], "the input is not a reproducer"),
        (["--load-plugin", "absent.py"], "cannot load plug-in 'absent.py'"),
        (["-o"], "requires an argument"),
        (["a.mlir", "b.mlir"], "unexpected extra argument"),
        (["absent.mlir"], "cannot open input file 'absent.mlir': No such file"),
        (["."], "cannot open input file '.'"),
        (["-o", "absent/out.mlir"], "cannot write output file 'absent/out.mlir'"),
        (["-o", "folder/"], "cannot write output file 'folder/'"),
    ],
)
def test_bad_flags_fail_with_a_message(opt, arguments, message):
    result = opt(*arguments, input=FUNCTION)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_lists_and_version(opt):
    assert {"ring", "low", "func", "toy"} <= set(opt("--show-dialects").stdout.split(","))
    passes = opt("--list-passes").stdout
    assert re.search(r"toy-tag +Append a word.*\n +word: a string \(default x\)", passes)
    assert re.search(r"ren-pipeline +The pipeline simplify,lower-ops,", passes)
    assert re.search(r" \d+\.\d+\.\d+ ", opt("--version").stdout)
    assert "--kernelize" in opt("--help").stdout


def test_a_named_pipeline_expands_to_its_passes(opt):
    result = opt("--ren-pipeline", "--mlir-print-ir-after=ren-pipeline")
    assert result.stderr.count("IR Dump After") == 12


def test_empty_input_is_an_empty_module(opt):
    assert opt(input="// nothing\n").stdout == "builtin.module {\n}\n"


def test_no_implicit_module(opt):
    assert opt("--no-implicit-module", input=FUNCTION).stdout.startswith("func.func @f")
    assert opt("--no-implicit-module", input="module {}").stdout.startswith("builtin.module")
    result = opt("--no-implicit-module", input=FUNCTION * 2)
    assert "<stdin>:4:1: error: source must contain a single top-level" in result.stderr


def test_unregistered_ops(opt):
    text = '%x = "who.knows"() ({ "who.cares"() : () -> () }) {a = #who.k<1>} : () -> !who.t'
    result = opt("--allow-unregistered-dialect", "--verify-roundtrip", input=text)
    assert '"who.cares"()' in result.stdout
    result = opt("--allow-unregistered-dialect", input='"low.retrun"() : () -> ()')
    assert "did you mean 'low.return'?" in result.stderr


def test_every_chunk_runs_and_lines_count_from_the_file(opt):
    text = f"{FUNCTION}#cut\nnonsense\n#cut\n{FUNCTION.replace('@f', '@g')}"
    result = opt("--split-input-file=#cut", input=text)
    assert result.exit_code == 1
    assert result.stderr.startswith("<stdin>:5:1: error:")
    assert re.findall(r"@\w|#cut", result.stdout) == ["@f", "#cut", "#cut", "@g"]


def test_a_nested_pass_sees_its_function_and_the_callees(opt):
    text = FUNCTION + "func.func @g() {\n  call @f() : () -> ()\n  return\n}\n"
    result = opt("-p", "func.func(toy-act{how=remark})", input=text)
    assert re.findall(r":(\d):1: remark: saw (\d)", result.stderr) == [("1", "1"), ("4", "2")]
    assert result.stdout == opt(input=text).stdout


def test_module_scope_and_list_display(opt):
    flags = ["--mlir-print-ir-before-all", "--mlir-print-ir-module-scope", "--mlir-timing"]
    pipeline = "func.func(toy-tag,toy-tag)"
    result = opt("-p", pipeline, *flags, "--mlir-timing-display=list", input=FUNCTION)
    assert "(toy-tag) ('func.func' operation: @f) //----- //\nbuiltin.module" in result.stderr
    assert result.stderr.count("%)  ToyTag") == 1


def test_statistics_and_verify_each(opt):
    text = "func.func @f() {\n  %x = arith.constant 1 : i32\n  return\n}\n"
    result = opt("--toy-act=how=break", "--verify-each=false", "--mlir-pass-statistics", input=text)
    assert result.exit_code == 0
    assert "(S) 4 ops-before\n  (S) 3 ops-after\n  (S) 1 fewer func.return" in result.stderr


def test_roundtrip_notices_a_lossy_printer(opt):
    result = opt("--verify-roundtrip", input='"toy.forgetful"() {key = 1} : () -> ()')
    assert result.exit_code == 1
    assert "round trip through the custom form failed" in result.stderr


@pytest.mark.parametrize(
    ("comment", "messages"),
    [
        ("// expected-error @below {{limb 12}}", []),
        ("// expected-error-re @+1 {{limb {{[0-9]{2}}} is}}", []),
        ("// expected-error @below {{limb}}\n// expected-note @+2 {{needed here}}", []),
        ("", ["unexpected error: limb 12 is missing"]),
        ("// expected-error {{limb}}", ["unexpected error", '"limb" was not produced']),
        ("// expected-warning @below {{limb}}", ["unexpected error", 'expected warning "limb"']),
        ("// expected-error-re @below {{li.b}}", ["unexpected error", "was not produced"]),
        (
            "// expected-error @below {{limb}}\n// expected-note @below {{needed here}}",
            ["unexpected note: needed here", 'expected note "needed here" was not produced'],
        ),
        ("// expected-error @next {{limb}}", ["malformed expectation"]),
        ("// expected-error-re @below {{ {{[}} }}", ["invalid regex"]),
        ("// expected-error-re @below {{ {{a }}", ["regex with no end"]),
    ],
)
def test_verify_diagnostics(opt, comment, messages):
    result = opt("--verify-diagnostics", "--toy-act=how=refuse", input=f"{comment}\n{FUNCTION}")
    errors = re.findall(r"^<stdin>:\d+:\d+: error: (.*)", result.stderr, re.MULTILINE)
    assert result.exit_code == bool(messages)
    assert all(message in error for message, error in zip(messages, errors, strict=True))


def test_remarks_must_be_expected_too(opt):
    arguments = ["--verify-diagnostics", "--toy-act=how=remark"]
    assert "unexpected remark" in opt(*arguments, input=FUNCTION).stderr
    assert opt(*arguments, input=f"// expected-remark@+1{{{{saw}}}}\n{FUNCTION}").exit_code == 0


def test_a_generated_reproducer_replays(opt):
    first = opt("--toy-tag=word='a b'", "--mlir-generate-reproducer=r.mlir", input=FUNCTION)
    assert tag(first) == tag(opt("r.mlir", "--run-reproducer")) == "a b"
    assert "tag" not in opt("r.mlir").stdout
    subprocess.run([require("mlir-opt", "mlir-opt-19"), "r.mlir", "-o", "out"], check=True)


def test_a_reproducer_from_mlir_opt_replays(opt):
    Path("in.mlir").write_text("func.func @f() { %unused = arith.constant 1 : i32 return }")
    flags = ["--cse", "--canonicalize", "--mlir-generate-reproducer=r.mlir", "-o", "out"]
    subprocess.run([require("mlir-opt", "mlir-opt-19"), "in.mlir", *flags], check=True)
    result = opt("r.mlir", "--run-reproducer", "--dump-pass-pipeline")
    assert result.exit_code == 0
    assert "cse,canonicalize)" in result.stderr


def test_a_crash_reproducer_is_written_only_when_a_pass_fails(opt):
    flag = "--mlir-pass-pipeline-crash-reproducer=r.mlir"
    assert opt("--toy-tag", flag, input=FUNCTION).exit_code == 0
    assert opt("--toy-tag", flag, input="nonsense").exit_code == 1
    assert not Path("r.mlir").exists()

    pipeline = "builtin.module(toy-tag,func.func(toy-act{how=refuse}))"
    assert "reproducer generated at 'r.mlir'" in opt("-p", pipeline, flag, input=FUNCTION).stderr
    assert f'pipeline: "{pipeline}"' in Path("r.mlir").read_text()

    opt("-p", pipeline, flag, "--mlir-pass-pipeline-local-reproducer", input=FUNCTION)
    local = Path("r.mlir").read_text()
    assert 'tag = "x"' in local
    assert 'pipeline: "builtin.module(func.func(toy-act{how=refuse}))"' in local
    assert "limb 12 is missing" in opt("r.mlir", "--run-reproducer").stderr


def test_an_internal_error_says_so_and_leaves_a_reproducer(opt, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = opt("--toy-act=how=crash", "--verify-diagnostics", input=FUNCTION)
    assert result.exit_code == 1
    assert "internal error" in result.stderr
    assert "Traceback" not in result.stderr
    (reproducer,) = tmp_path.glob("ren-opt-crash-*.mlir")
    assert str(reproducer) in result.stderr
    assert "KeyError: 'oops'" in opt(reproducer, "--run-reproducer").stderr


def test_an_interrupt_is_quiet(opt):
    result = opt("--toy-act=how=interrupt", "-o", "out.mlir", input=FUNCTION)
    assert (result.exit_code, result.output) == (130, "")
    assert not Path("out.mlir").exists()
