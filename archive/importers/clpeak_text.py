"""What clpeak 1 and 2 print to the terminal."""

import re
from collections.abc import Iterator

from benchive.archive.importers.clpeak_readings import Section, slug
from benchive.archive.importers.devices import os_name
from benchive.archive.importers.quantities import is_number
from benchive.archive.importers.readings import Failure, make_run
from benchive.archive.importers.source import Source, at_line
from benchive.schema.errors import BenchiveError
from benchive.schema.records import Run

Test = tuple[str, str, str]
"""Name, title and unit."""

_BACKEND = re.compile(r"(?i)Backend: (\w+)|=== (\w+) backend ===")
_PLATFORM = re.compile(r"(?i)Platform(?: \d+)?: ?(.*)")
_DEVICE = re.compile(r"(?i)(?:(CUDA|Metal|Vulkan) )?Device(?: (\d+))?: ?(.*)")
_TITLE = re.compile(r"(?i)([^:]+(?:2:4[^:]+)?) \(([GT](?:FL|I)?OPS|GBPS|GTEXELS|US|NS)\)")
_PAIR = re.compile(r"([^:]{1,40}?) ?:(?: |$)(.*)")
_LATENCY = re.compile(r"(?i)(Kernel launch latency) ?: ?(.*?)( us)?")
_NO_SUPPORT = re.compile(r"(?i)No (half|double) precision support.*")
_PROBLEM = re.compile(r"(?i)\[(unsupported|skipped|error)\] ?(.*)")
_ERROR = re.compile(r"(?i)cl\w+ ?\(-\d+\)|.*(?:! skipped|failed)|failed to .*")
# Compilers and shells print lines with colons too, so a reading must show itself by either half.
_KNOWN_METRIC = re.compile(
    r"(?i)(?:float|half|double|int|char|short|mp)\d*|(?:enqueue|memcpy).*|dispatch|roundtrip"
)
_FIGURE = re.compile(r"(?i)-?(?:[\d.,]+[.,]\d\d|inf|nan)|\[(?:unsupported|skipped|error)\].*")
_PROPERTY = re.compile(
    r"(?i)compute units|clock(?: frequency)?|vendor|isa|cores|l[123]d?|v?ram|arch|toolkit|sms|cus"
    r"|api version|apple family|gpu cores|type|hip|wave"
)

# Titles whose slug does not begin with the name that the XML gives the test.
_TESTS = {
    r"(half|mixed)_precision_compute_fp16xfp16_fp\d+": r"\1_precision_compute",
    r"bf16(_fma)?_compute_bf16xbf16_\w{4}": r"bfloat16\1_compute",
    r"fp8_dot_product_compute_fp8xfp8_fp32": "fp8_dot_product_compute",
    r"integer_compute_(32_bit_imad|int32)": "integer_compute",
    r"integer_compute_fast_24bit": "integer_compute_fast",
    r"integer_(char|short)_\d+bit_compute": r"integer_compute_\1",
    r"integer_divide_compute_u64": "integer_divide_compute",
    r"int8_dot_product_compute_dp4a": "integer_compute_int8_dp",
    r"cpu_matrix_engine_bf16": "cpu_matrix_fp",
    r"cpu_matrix_engine_int8": "cpu_matrix_int",
    r"cpu_matrix_engine": "cpu_matrix",
    r"dram_bandwidth": "global_memory_bandwidth",
    r"l1_bandwidth_write_copy": "l1_write_bandwidth",
    r"(cache_bandwidth|memory_latency|smt_scaling|branch_mispredict|texture_sample_rate).*": r"\1",
    r"(accelerate_gemm|bnns_matmul|mps_attention).*": r"\1",
    r"atomic_fetch_add_latency": "atomics",
    r"store_to_load_forwarding": "store_forward",
    r"aes_128": "aes",
    r"sha_(\d+)": r"sha\1",
    r"utf_8": "utf8",
    r"crc32_c_checksum": "crc32c",
    r"(cublas)lt_gemm.*|(rocblas|onemkl)_gemm.*|(mps_gemm).*": r"\1\2\3_{number}",
    r"(rocwmma|joint_matrix).*": r"\1_{number}",
    r"hipblaslt.*": "hipblaslt_fp8",
    r"cooperative_matrix": "coopmat",
    r"sparse_mfma": "smfmac",
    r"(wmma|mfma|coopmat|simdgroup_matrix|smfmac)_([a-z]+\d+(?:_e\dm\d)?(?<!4_e2m1)).*": r"\1_\2",
    r"fp16_mma_sync.*": "wmma_fp16_f16",
    r"int8_mma_sync.*": "wmma_int8_k32",
    r"(mx|nv)fp4": r"\1f4",
    r"(\w+)_mma_sync.*": r"wmma_\1",
    r"(\w+)_mma_sp_.*": r"wmma_\1_sparse",
}
_METRICS = {
    "enqueuewritebuffer_non_blocking": "enqueuewritebuffer_nonblocking",
    "enqueuereadbuffer_non_blocking": "enqueuereadbuffer_nonblocking",
    "enqueuemapbuffer_for_read": "enqueuemapbuffer",
    "enqueueunmap_after_write": "enqueueunmap",
    "host_dev_pinned": "h2d_pinned",
    "dev_host_pinned": "d2h_pinned",
}


def read(source: Source) -> list[Run] | None:
    clues = ("(gbps)", "ops)", "(ns)", "launch latency", "driver version")
    if not any(map(source.mentions, clues)):
        return None
    titled = any(_TITLE.fullmatch(line) or _LATENCY.fullmatch(line) for line in source.lines)
    if not titled and not any(map(_PLATFORM.fullmatch, source.lines)):
        return None
    runs: list[dict[object, Section]] = [{}]
    for key, section in _sections(source.lines):
        # The same device again, or another build of clpeak, means that two logs were joined.
        builds = {s.properties.get("build") for s in (section, *runs[-1].values())} - {None}
        if key in runs[-1] or len(builds) > 1:
            runs.append({})
        runs[-1][key] = section
    return [run for sections in runs for run in _run(list(sections.values()))]


def _run(sections: list[Section]) -> list[Run]:
    builds = " ".join(section.properties.get("build", section.driver) for section in sections)
    return make_run("clpeak", map(Section.device, sections), os_name=os_name(builds))


def _sections(lines: list[str]) -> Iterator[tuple[object, Section]]:
    """Each device's readings, with a key that tells it from the others of one run."""
    backend, platform, count = "OpenCL", "", 0
    key: object = None
    section, test = Section(backend, platform, ""), None
    for number, line in enumerate(lines, 1):
        if found := _BACKEND.fullmatch(line):
            backend, platform, count, test = found[1] or found[2], "", 0, None
        elif found := _PLATFORM.fullmatch(line):
            platform, count, test = found[1], 0, None
        elif found := _DEVICE.fullmatch(line):
            yield key, section
            section, test = Section(found[1] or backend, platform, found[3]), None
            key, count = (section.backend, platform, found[2] or count, found[3]), count + 1
        elif found := _TITLE.fullmatch(line):
            test = _test(found[1], found[2].lower()), found[1], found[2]
        else:
            try:
                test = _line(section, test, line, last=number == len(lines))
            except BenchiveError as error:
                raise at_line(number, error) from None
    yield key, section


def _test(title: str, unit: str) -> str:
    name = slug(title)
    for pattern, replacement in _TESTS.items():
        name = re.sub(f"^(?:{pattern})", replacement, name)
    return name.format(number="fp" if "flops" in unit else "int")


def _line(section: Section, test: Test | None, line: str, last: bool) -> Test | None:
    """Adds what the line holds to the section, and gives the test that is then open."""
    pair = _PAIR.fullmatch(line)
    if found := _LATENCY.fullmatch(line):
        section.add("kernel_launch_latency", "", "us", _value(found[2], last), found[1])
        return None
    if (found := _NO_SUPPORT.fullmatch(line)) and not (test and "mixed" in test[0]):
        title = f"{found[1].capitalize()}-precision compute"
        section.add(slug(title), "", "gflops", ("unsupported", line), title)
        return None
    if test and (_PROBLEM.fullmatch(line) or (not pair and _ERROR.fullmatch(line))):
        section.add(test[0], "", test[2], _value(line, last), test[1])
        return None
    if test and pair:
        value = re.sub(r" \(was .*", "", pair[2])
        if _KNOWN_METRIC.fullmatch(pair[1]) or _FIGURE.fullmatch(value):
            metric = _METRICS.get(slug(pair[1]), pair[1])
            section.add(test[0], metric, test[2], _value(value, last), f"{test[1]} / {pair[1]}")
    elif section.results or not pair:
        pass
    elif re.fullmatch(r"(?i)driver(?: version)?|os", pair[1]):
        section.driver = pair[2]
        if (build := re.fullmatch(r"(.*?) ?\(([^()]+)\)", pair[2])) and os_name(build[2]):
            section.driver, section.properties["build"] = build[1], build[2]
    elif _PROPERTY.fullmatch(pair[1]):
        section.properties[pair[1]] = pair[2]
    return test


def _value(text: str, last: bool) -> str | Failure:
    if found := _PROBLEM.fullmatch(text):
        return "failed" if found[1].lower() == "error" else "unsupported", found[2]
    if re.search(r"(?i)support|not measurable", text):
        return "unsupported", text
    # clpeak prints two decimals, so a file that ends before them has lost digits.
    if not text or (last and is_number(text) and not re.search(r"[.,]\d\d", text)):
        return "failed", "the output ends here"
    return text
