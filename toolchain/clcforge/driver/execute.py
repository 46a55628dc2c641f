"""Carrying out a command: read, compile, hand over to the worker, finish."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clcforge import backends, targets
from clcforge.backends.request import Usage
from clcforge.driver import front_end, languages, plan, reading, roots, unused
from clcforge.driver.diagnostics import Warnings, unexpected
from clcforge.driver.options import COMPILING_STAGES, Options
from clcforge.driver.reading import InputFile
from clcforge.errors import Error, UsageError
from clcforge.linker.inputs import fat, formats
from clcforge.linker.job import Input, Job, Output, Probe
from clcforge.linker.worker import client, crash_report
from clcforge.targets import Target


class Result(NamedTuple):
    output: Output
    files_read: list[str]  # headers among them only under -MD
    warnings: Sequence[str]


def run(
    options: Options,
    in_memory: Sequence[InputFile] = (),
    *,
    sources: Sequence[InputFile] = (),
    warn: Callable[[str], object] = lambda _: None,
    kernels_only: bool = False,
    describes_kernels: bool = False,
) -> Result:
    """Link the files that `options` names, `in_memory` ones, and `sources` known to be such."""
    command = _Command(options, warn, kernels_only, describes_kernels)
    try:
        devices = plan.devices(options)
        if options.stage not in COMPILING_STAGES:
            client.warm_up([target.name for target, _ in devices if target])
        command.read(in_memory, sources)
        built = [command.build(target, cpu) for target, cpu in devices]
    except (OSError, MemoryError) as failure:
        raise unexpected(failure) from None
    output = built[0][1] if len(built) == 1 else _bundled(built, options)
    return Result(output, command.files_read, command.warnings.given)


class _Command:
    def __init__(
        self, options: Options, warn: Callable[[str], object], kernels_only: bool, describes: bool
    ) -> None:
        self._options = options
        self._show = warn
        self._kernels_only = kernels_only
        self._describes = describes
        self._problems: list[str] = []
        self._sources: list[InputFile] = []
        self._inputs: list[Input] = []
        self.files_read: list[str] = []
        self.warnings = Warnings(options.front_end, warn)

    def read(self, in_memory: Sequence[InputFile], sources: Sequence[InputFile]) -> None:
        options = self._options
        files = [
            f._replace(language=options.language, is_whole=options.whole_archive) for f in in_memory
        ]
        files += self._named_files()
        if not (files or sources):
            raise Error(*self._problems) if self._problems else UsageError("there is no input")
        self._sources = [each._replace(language=options.language or "cl") for each in sources]
        for file in files:
            if formats.kind(file.data) == "source" and file.language != languages.IR:
                self._sources.append(file._replace(language=languages.of(file.name, file.language)))
            elif options.stage in COMPILING_STAGES:
                self._problems.append(
                    f"{file.name} is not a source, and {options.stage} links nothing\n"
                    "  -r joins inputs without the libraries"
                )
            else:
                fat.check_expansion(file.name, file.data)
                self._inputs.append(_input(file, file.data))
        self.files_read += [file.name for file in files if file.is_file]
        used = {each.language for each in self._sources}
        used.update(each.language for each in files if each.language == languages.IR)
        has_whole = any(f.is_whole and formats.kind(f.data) != "source" for f in files)
        self.warnings.add_own(unused.in_options(options))
        self.warnings.add_own(unused.with_inputs(options, languages=used, has_whole=has_whole))
        if options.llvm_options:
            front_end.check_llvm_options(options.llvm_options)

    def _named_files(self) -> Iterator[InputFile]:
        options = self._options
        for named in options.files:
            is_unused = options.stage in COMPILING_STAGES and named.role != "input"
            if is_unused or (options.stage and named.role == "override"):
                continue
            try:
                path, role, language, is_whole = plan.located(named, options.library_folders)
                yield reading.read(path)._replace(role=role, language=language, is_whole=is_whole)
            except Error as failure:
                self._problems += failure.messages

    def build(self, target: Target | None, cpu: str | None) -> tuple[Job, Output]:
        problems, options = self._problems, self._options
        implied = (languages.target_of(each.language) for each in self._sources)
        try:
            target, cpu = _choose_target(
                target or next(filter(None, implied), None), cpu, self._inputs
            )
            try:
                targets.split_cpu(target, cpu)
            except Error as failure:  # carry on, to find what else is wrong
                problems += failure.messages
                target, cpu = _choose_target(target, None, self._inputs)
            root = roots.choose(options.sysroot)
            job = plan.make(options, target, cpu, root)
            self.warnings.add_own(plan.warnings(job, options))
            self._tell(plan.describe(job, options))
            compiled = self._compile(job, target)
            if options.stage in COMPILING_STAGES:
                output = Output(b"".join(each.data for each in compiled))
            else:
                output = self._link(job._replace(inputs=(*self._inputs, *compiled)), target, root)
        except Error as failure:
            if not problems:
                raise
            raise Error(*problems, *failure.messages) from None
        if problems:
            raise Error(*problems)
        return job, self._finished(output, job, target)

    def _tell(self, lines: Sequence[Sequence[str]]) -> None:
        if "-v" in self._options.given:
            self._show("".join(f"{shlex.join(words)}\n" for words in lines))

    def _compile(self, job: Job, target: Target) -> list[Input]:
        options, sources = self._options, self._sources
        flags = [*options.front_end, *front_end.STRICT * ("portable" in options.modes)]
        if options.level and (job.size_level or options.stage in COMPILING_STAGES):
            flags.append(options.level)
        if options.stage == "-c":
            flags += ["-S"] * (job.emit == "ll")
            if len(sources) > 1:
                raise UsageError("-c makes an output for each source\n  -r joins them into one")
        elif options.stage in COMPILING_STAGES:
            flags.append(options.stage)
        if "-v" in options.given:
            self._tell(
                [[*front_end.command(target, job.cpu, flags, s.language), s.name] for s in sources]
            )
        compiled = front_end.compile_all(
            sources, target, job.cpu, flags, bool(options.dependencies)
        )
        for each in compiled:
            self.files_read += each.headers
            self.warnings.add(each.warnings)
        defers = not any("code-object-version" in word for word in flags)
        return [
            _input(source, each.bitcode)._replace(defers_flags=defers, is_source=True)
            for source, each in zip(sources, compiled, strict=True)
        ]

    def _link(self, job: Job, target: Target, root: plan.Root) -> Output:
        options = self._options
        job = job._replace(
            allowed_intrinsics=reading.allowed_intrinsics(options.allow_intrinsics),
            kernels_only=self._kernels_only,
            describes_kernels=self._describes,
        )
        if root.built_on_demand and job.libraries:
            from clcforge.driver import building

            building.ensure_built(root.path, target.name)
        if options.save_temps and not options.stage:
            from clcforge.driver import temporaries

            temporaries.save(options, job, len(self._sources))
        with backends.steps_of(target).around_link(job.request):
            answer, log = client.ask("link.link", job, options.llvm_options)
            output: Output = answer
            if output.last_step:
                output = output._replace(data=output.last_step(output.data))
        self.warnings.add_from_back_end(crash_report.warnings(log))
        if options.llvm_options and (said := crash_report.other_lines(log).rstrip()):
            self.warnings.add([said])
        further = (file for _, file in job.by_triple)
        self.files_read += [file.path for file in (*further, *job.layers, *job.libraries)]
        return output

    def _finished(self, output: Output, job: Job, target: Target) -> Output:
        """Adds what the code and the assembler tell of the kernels."""
        data = output.data
        used = {each.name: Usage(local_bytes=each.local_bytes) for each in output.kernels}
        used.update(output.usage(data) if output.usage and output.described else {})
        emit = plan.emit_kind(self._options, target)
        data, warnings, stated = backends.steps_of(target).assembled(data, emit, job.request)
        used.update(stated)
        self.warnings.add_from_back_end(warnings)
        described = (
            each._replace(**used[each.name]._asdict()) if each.name in used else each
            for each in output.described
        )
        return output._replace(data=data, described=tuple(described))


def _input(file: InputFile, data: bytes) -> Input:
    return Input(
        file.name,
        data,
        file.role == "override",
        is_whole=file.is_whole,
        is_library=file.role == "lib",
    )


def _bundled(built: Sequence[tuple[Job, Output]], options: Options) -> Output:
    """The kernels keep their parameters. What they use differs by CPU, and is left out."""
    from clcforge.driver import bundles

    if options.stage in ("-E", "-fsyntax-only"):
        return Output(b"".join(output.data for _, output in built))
    images = [fat.Image(targets.find(j.target).triple, j.cpu, output.data) for j, output in built]
    described = {each.name: each for _, output in built for each in output.described}
    return Output(
        bundles.join(images, built[0][0].emit),
        notes=tuple(f"for {job.cpu}: {note}" for job, output in built for note in output.notes),
        described=tuple(each._replace(**Usage()._asdict()) for each in described.values()),
        map="".join(f"# {job.cpu}\n{output.map}" for job, output in built),
    )


def _choose_target(
    target: Target | None, cpu: str | None, inputs: Sequence[Input]
) -> tuple[Target, str]:
    asks = inputs and (target is None or (cpu is None and target.cpu_flag))
    request = (target and target.name, tuple(inputs))
    probe: Probe = client.call("inputs.probe.probe", request) if asks else Probe("", "")
    if target is None:
        if not probe.triple:
            raise UsageError(
                f"no input names a target, so --target is needed: {', '.join(targets.TARGETS)}"
            )
        target = targets.for_triple(probe.triple)
        if target is None:
            names = ", ".join(each.name for each in inputs)
            raise Error(
                f"{names}: the target '{probe.triple}' is none of {', '.join(targets.TARGETS)}"
            )
    inferred = probe.cpu if probe.cpu.partition(":")[0] in target.cpus else target.default_cpu
    return target, inferred if cpu is None else cpu
