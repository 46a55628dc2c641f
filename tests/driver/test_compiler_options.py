"""clang's everyday flags, other languages, bundles and cubins."""

import re
import subprocess

import pytest

import clcforge
from clcforge import clang, targets
from clcforge.driver import commands
from support.linking import calling, files, ir, linked, refusal
from support.tools import need, ptxas, run

pytestmark = pytest.mark.usefixtures("built")

KERNEL = "kernel void k(global float *p) { *p = exp(*p) * N; }\n"
OFFLOADED = """template <int N> __device__ float times(float x) { return N * x; }
__device__ float rsqrt(float);
__constant__ float gain;
extern "C" __global__ void k(float *p) { *p = times<3>(rsqrt(*p)) + gain; }"""


@pytest.fixture
def cc(tmp_path, monkeypatch, capfd):
    """Runs the command in a folder that has `k.cl`, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cl").write_text(f"#define N 3\n{KERNEL}")

    def cc(line, status=0):
        code = commands.main(["cc", *line.split()])
        said = "".join(capfd.readouterr())
        assert code == status, said
        return said

    return cc


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("ending", "said"), [("kill -SEGV $$", "Segmentation fault"), ("exit 3", "exit status 3")]
)
def test_a_clang_that_fails_in_silence_is_reported_with_its_ending(ending, said):
    with pytest.raises(clcforge.Error, match=f"clang failed on k.cl: {said}"):
        clang.run(["sh", "-c", f"ulimit -c 0; {ending}"], "k.cl", b"")


def test_a_missing_header_is_named_when_headers_are_listed(cc, tmp_path):
    files(tmp_path, b_cl=b'#include "absent.h"')
    assert "'absent.h' file not found" in cc("-c b.cl --target amdgcn -MD", 1)


@pytest.mark.parametrize("extension", ["hip", "cu"])
def test_listing_headers_does_not_change_an_object(cc, tmp_path, extension):
    (tmp_path / f"b.{extension}").write_text("static __device__ int n; int *at() { return &n; }")
    made = {cc(f"-c -S b.{extension} -nogpuinc -o - {more}") for more in ("", "-MD -MF b.d")}
    assert len(made) == 1


def test_each_source_is_compiled_and_nothing_is_linked(cc, tmp_path):
    files(
        tmp_path, b_clcpp=b"template <class T> T one() { return 1; } int f() { return one<int>(); }"
    )
    assert cc("-c k.cl b.clcpp --target amdgcn -MD") == ""
    assert names(tmp_path) == ["b.bc", "b.clcpp", "b.d", "k.bc", "k.cl", "k.d"]
    assert re.search(r"declare .*@_Z3expf", run(need("llvm-dis-22"), "k.bc", "-o", "-"))
    assert "_Z3oneIiE" in cc("-c -S b.clcpp --target amdgcn -o -")
    assert "an output for each source" in cc("-c k.cl b.clcpp --target amdgcn -o x.bc", 2)
    assert "k.bc is not a source" in cc("-c k.bc --target amdgcn -o x.bc", 1)
    assert "both be compiled to k.bc" in cc("-c k.cl ./k.cl --target amdgcn", 2)


def test_preprocessing_checking_and_assembly(cc, tmp_path):
    assert "exp(*p) * 3;" in cc("-E k.cl --target nvptx64")
    assert cc("-fsyntax-only k.cl --target nvptx64") == "" and names(tmp_path) == ["k.cl"]
    assert "undeclared identifier" in cc("-fsyntax-only k.cl --target nvptx64 -Dexp=q+", 1)
    assert cc("-S k.cl --target amdgcn") == "" and "s_endpgm" in (tmp_path / "k.s").read_text()
    assert "amdgpu_kernel void @k" in cc("-S -emit-llvm k.cl --target amdgcn -o -")


def test_verbose_shows_the_plan_and_clangs_command(cc):
    said = cc("-v k.cl --target nvptx64 -o k.ptx")
    assert re.search(r"^library .*libopencl.bc$", said, re.M) and re.search(
        r"-x cl .* k.cl\n", said
    )


def test_the_temporary_forms_are_saved(cc, tmp_path):
    cc("-save-temps k.cl --target amdgcn -o out.hsaco")
    forms = ["k-amdgcn-gfx90a.bc", *(f"out-amdgcn-gfx90a.{e}.bc" for e in ("linked", "optimised"))]
    texts = [run(need("llvm-dis-22"), name, "-o", "-") for name in forms]
    found = [re.findall(r"^(\w+) .*@_Z3expf", text, re.M) for text in texts]
    assert found == [["declare"], ["define"], []]
    assert "s_endpgm" in (tmp_path / "out-amdgcn-gfx90a.s").read_text()


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "host"])
def test_optimising_for_size_gives_less_code(target):
    source = """kernel void k(global volatile float *p) {
      for (int i = 0; i < 12; i++) *p = i;
      p[0] = tan(p[1]); p[2] = tan(p[3]); }"""
    bitcode = clcforge.compile(source, target, options=["-c"])
    assert "optsize" in linked(bitcode, target=target, opt=None, options=["-Os"])
    small, fast = (clcforge.link([bitcode], target, options=[o]) for o in ("-Os", "-O3"))
    assert len(small) < len(fast)


def test_fast_math_chooses_the_relaxed_library():
    kernel = ir(calling("_Z3expf"))
    fast = linked(kernel, options=["-ffast-math"])
    assert fast == linked(kernel, options=["-cl-fast-relaxed-math"]) != linked(kernel)


def test_an_option_of_llvms_holds_for_one_link():
    source = "kernel void k(global volatile int *p) { for (int i = 0; i < 8; i++) *p = i; }"
    flags = ["-mllvm", "-unroll-count=1"]
    rolled, unrolled = (
        clcforge.compile(source, "nvptx64", emit="ll", options=o) for o in (flags, [])
    )
    assert rolled.count(b"store volatile") < 8 == unrolled.count(b"store volatile")
    with pytest.raises(clcforge.Error, match="Unknown command line argument '-no-such'"):
        clcforge.compile(source, "amdgcn", options=["-mllvm", "-no-such"])


@pytest.mark.parametrize(("name", "mark"), [("k.hip", "amdgcn.rsq"), ("k.cu", "nvvm.rsqrt")])
def test_hip_and_cuda_imply_their_language_and_target(cc, tmp_path, name, mark):
    (tmp_path / name).write_text(f'#include "own.h"\n{OFFLOADED}')
    (tmp_path / "own.h").touch()
    assert cc(f"{name} --only-kernels -MD -o k.ll") == ""
    assert "own.h" in (tmp_path / "k.d").read_text()
    text = (tmp_path / "k.ll").read_text()
    assert mark in text and re.search(r"_kernel void @k\(", text) and "@gain = " in text
    assert "-x names another" in cc(f"{name} --target spirv64 -o k.spv", 2)


def test_a_language_holds_for_the_inputs_that_follow(cc, tmp_path):
    files(
        tmp_path,
        a_txt=b"int new(void) { return 1; }",
        b_txt=b"namespace n { int f() { return 2; } }",
    )
    text = cc("--target amdgcn -x c a.txt -xc++ b.txt -x none k.cl --emit ll -o -")
    assert all(f"@{name}(" in text for name in ("new", "_ZN1n1fEv", "k"))
    code = clcforge.compile(OFFLOADED, "amdgcn", options=["-x", "hip"])
    assert [each.size for each in code.kernels["k"].parameters] == [8]


@pytest.mark.parametrize(("emit", "kind"), [("bin", "o"), ("bc", "bc"), ("ll", "ll"), ("asm", "s")])
def test_clangs_bundler_takes_each_cpus_code_from_a_bundle(tmp_path, emit, kind):
    def compiled(*options):
        return clcforge.compile(KERNEL, "amdgcn", emit=emit, options=["-DN=2", *options])

    cpus = ("gfx90a:xnack+", "gfx1100")
    bundle = compiled("--offload-arch", ",".join(cpus), "--offload-arch=gfx1100")
    (path,) = files(tmp_path, k_fat=bundle)
    for cpu in cpus:
        run(
            *(need("clang-offload-bundler-22"), "--unbundle", f"--type={kind}", f"--input={path}"),
            *(f"--targets=hipv4-amdgcn-amd-amdhsa--{cpu}", f"--output={tmp_path / 'one'}"),
        )
        assert (tmp_path / "one").read_bytes() == compiled(f"--offload-arch={cpu}")
    assert len(bundle.kernels["k"].parameters) == 1


def test_a_bundle_for_two_vendors_links_again(cc, tmp_path):
    cc("-c k.cl --offload-arch gfx1100,sm_90")
    assert ".target sm_90" in cc("k.bc --target nvptx64 -o -")
    assert "amdhsa--gfx1100" in cc("k.bc --target amdgcn -S -o -")


@pytest.mark.parametrize("options", [[], ["-g"], ["-O0"]])
def test_a_cubin_is_machine_code_and_tells_its_usage(cc, tmp_path, options):
    need("ptxas")
    source = """kernel void k(global int *p) {
      local int tile[100]; volatile int own[300];
      own[p[0]] = tile[p[1]]; barrier(CLK_LOCAL_MEM_FENCE); tile[p[2]] = own[p[3]]; }"""
    code = clcforge.compile(source, "nvptx64", "sm_90", emit="cubin", options=options)
    kernel = code.kernels["k"]
    assert code[:4] == b"\x7fELF" and code[18] == 190  # EM_CUDA
    assert kernel.local_bytes == 400 and 1200 <= kernel.scratch_bytes < 1400 and kernel.registers


def test_a_cubin_follows_from_the_name_and_needs_ptxas(cc, tmp_path, monkeypatch):
    need("ptxas")
    assert cc("k.cl --target nvptx64 -o k.cubin") == ""
    assert (tmp_path / "k.cubin").read_bytes().startswith(b"\x7fELF")
    monkeypatch.setenv("CLCFORGE_PTXAS", "absent")
    assert "a cubin needs ptxas" in cc("k.cl --target nvptx64 -o k.cubin", 1)


@pytest.mark.parametrize("target", targets.TARGETS)
def test_every_standard_option_passes_under_werror(target):
    standard = """single-precision-constant denorms-are-zero fp32-correctly-rounded-divide-sqrt
    opt-disable strict-aliasing uniform-work-group-size no-subgroup-ifp mad-enable no-signed-zeros
    unsafe-math-optimizations finite-math-only fast-relaxed-math kernel-arg-info std=CL3.0"""
    options = ["-Werror", "-DN=2", "-c", "-S", *(f"-cl-{name}" for name in standard.split())]
    assert b"preserve-sign" in clcforge.compile(KERNEL, target, options=options)


@pytest.mark.parametrize("feature", ["xnack", "sramecc"])
def test_a_cpu_has_the_features_that_clang_gives_it(feature):
    ids = [f"{cpu}:{feature}+" for cpu in targets.AMDGCN.cpus]
    words = ("-###", "-xhip", "-nogpulib", "-nogpuinc", "-c", "/dev/null")
    for id_ in ids:
        done = subprocess.run(
            [need("clang-22"), *words, f"--offload-arch={id_}"], capture_output=True
        )
        if b"invalid target ID" in done.stderr:
            assert f"has no feature '{feature}'" in str(refusal(ir(""), cpu=id_))
        else:
            assert targets.split_cpu(targets.AMDGCN, id_)[1] == [f"+{feature}"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("-Wl,--gc-sections", "-Wl,--gc-sections has no effect"),
        ("-Wa,-x", "-Wa,-x has no effect"),
        ("-MF k.d", "-MF has no effect without -MD"),
        ("-x c", "-x c has no effect"),
        ("--whole-archive", "no archive follows it"),
        ("-c --map k.map", "--map has no effect with -c"),
        ("-r -O2", "-O2 has no effect with -r"),
        ("-o k.ptx", "k.ptx will hold amdgcn's hsaco"),
        ("-o k.cubin", "k.cubin will hold amdgcn's hsaco"),
        ("--emit bc -o k.hsaco", "k.hsaco will hold amdgcn's bc"),
    ],
)
def test_no_option_is_ignored_in_silence(cc, words, said):
    (line,) = cc(f"k.cl --target amdgcn -o out {words}").splitlines()
    assert line.startswith("warning: ") and said in line


def test_info_refuses_the_options_of_a_link(capfd):
    assert commands.main(["info", "sin", "-O2"]) == 2 and "and not -O2" in capfd.readouterr().err


PORTABLE = """
#if defined(cl_khr_fp16) || defined(cl_khr_fp64) || defined(__opencl_c_fp64)
#error still on
#endif
kernel void k(global float *p) { *p = sin(*p * 0.1) + vload_half(1, (global half *)p); }"""


@pytest.mark.parametrize("version", ["CL1.2", "CL3.0"])
@pytest.mark.parametrize("before", [[], ["-Xclang"]])
@pytest.mark.parametrize("listed", ["-cl_khr_fp16,-cl_khr_fp64,-__opencl_c_fp64", "-all"])
def test_a_kernel_builds_for_a_device_without_half_or_double(listed, before, version):
    options = [*before, f"-cl-ext={listed}", f"-cl-std={version}"]
    text = clcforge.compile(PORTABLE, "spirv64", options=options, emit="asm").decode()
    assert "OpExtInst" in text and not re.search(r"OpCapability Float(16|64)\b", text)
    with pytest.raises(clcforge.Error, match="still on"):
        clcforge.compile(PORTABLE, "spirv64", options=options[-1:])


@pytest.mark.parametrize("target", targets.TARGETS)
@pytest.mark.parametrize("name", ['a"b', 'a\\"b', "a\\"])
def test_debug_information_takes_any_path(target, name, tmp_path):
    (source := tmp_path / name / f"{name}.cl").parent.mkdir()
    source.write_text(KERNEL)
    code = clcforge.link([source], target, options=["-g", "-DN=3"])
    assert (ptxas(code, tmp_path).read_bytes() if target == "nvptx64" else code).count(b".cl")


def nested(depth):
    types = "".join(f"typedef struct {{ S{n} a; int b; }} S{n + 1};" for n in range(depth))
    kernel = f"kernel void k(global S{depth} *p) {{ p[get_global_id(0)].b = p[1].a.b; }}"
    return f"typedef int S0; {types} {kernel}"


@pytest.mark.parametrize("target", targets.TARGETS)
def test_types_may_nest_500_deep(target):
    assert "k" in clcforge.compile(nested(500), target).kernels


def test_deeper_nesting_is_refused_with_the_limit():
    body = f"@v = addrspace(1) global {'[1 x ' * 9000}i32{']' * 9000} zeroinitializer"
    assert "nested more than 500 deep" in str(refusal(ir(body, "spirv64"), target="spirv64"))


@pytest.mark.parametrize("target", targets.TARGETS)
def test_a_parameters_type_reads_as_in_the_source(target):
    source = """typedef uchar4 Pixel;
      kernel void k(global const float4 *a, global uint *b, local Pixel *c, ulong2 d) {}"""
    parameters = clcforge.compile(source, target).kernels["k"].parameters
    assert [each.type for each in parameters] == ["float4*", "uint*", "Pixel*", "ulong2"]
    assert parameters[2].base_type == "uchar4*"
