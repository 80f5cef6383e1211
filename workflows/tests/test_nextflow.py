"""Without Nextflow: Groovy expands each script, and bash runs it the way a task does."""

import json
import re
from pathlib import Path

import pytest
import yaml
from reftrace import ConfigFile, Module
from support import (
    BAD_SHEETS,
    RECORDS,
    ROOT,
    SPREADSHEET,
    check_repaired,
    check_report,
    gapped,
    records,
    run,
    sorted_records,
)

PIPELINE = ROOT / "workflows/nextflow"
MODULES = {
    re.search(r"^process (\w+)", path.read_text(), re.MULTILINE)[1]: path
    for path in sorted(PIPELINE.glob("modules/**/*.nf"))
}
OUTPUT = re.compile(r"^ +(.*)emit: (\w+)(, optional: true)?$", re.MULTILINE)


def groovy(code, variables, status=0):
    Path("variables.json").write_text(json.dumps(variables))
    Path("snippet.groovy").write_text(
        "binding.variables.putAll(new groovy.json.JsonSlurper().parse(new File('variables.json')))\n"
        + code
    )
    return run("groovy", "snippet.groovy", status=status)


def task(process, files, section="script", status=0, ext=None, gpu=None, sample="a", **values):
    """Stages `files`, runs the section, and returns its outputs by name, or else its errors."""
    source = MODULES[process].read_text()
    folder = Path(f"{process}.{section}.{sample}")
    folder.mkdir()
    for name, pattern in re.findall(r"path[( ](\w+), stageAs: '(.*?)'", source):
        links = []
        for number, path in enumerate(files.get(name, []), 1):
            links.append(pattern.replace("?", str(number)).replace("*", Path(path).name))
            (folder / links[-1]).parent.mkdir(exist_ok=True)
            (folder / links[-1]).symlink_to(Path(path).absolute())
        values[name] = " ".join(links)
    values |= {"meta": {"id": sample}, "task": {"cpus": 2, "ext": ext or {}, "accelerator": gpu}}
    body = re.search(rf'^    {section}:\n(.*?""".*?""")', source, re.MULTILINE | re.DOTALL)[1]
    script = groovy(f"print({{ ->\n{body}\n}}())", values).stdout
    done = run("bash", "-ue", "-c", script, cwd=folder, status=status)
    if status:
        return done.stderr

    outputs = {}
    for declaration, name, optional in OUTPUT.findall(source):
        outputs[name] = []
        for glob in re.findall(r'path[( ]"(.*?)"', declaration):
            listing = run("bash", "-O", "nullglob", "-c", f"printf '%s\\0' {glob}", cwd=folder)
            found = [folder / file for file in listing.stdout.split("\0") if file]
            assert all(path.exists() for path in found) and (found or optional), glob
            outputs[name] += found
        for command in re.findall(r'eval\("(.*?)"\)', declaration):
            outputs[name] = run("bash", "-c", command).stdout.strip()
            assert re.fullmatch(r"\d+\.\d+\S*", outputs[name])
    return outputs


def align(sample="a", index=(), **options):
    files = {"fasta": ["ref.fa"], "reads": sorted(Path().glob(f"{sample}_?.fq.gz")), "index": index}
    files["bwa"] = task("BWA_INDEX", files, sample=sample)["index"]
    return task("ALIGN", files, sample=sample, command="realign", **options)


def read_sheet(text, status=0):
    """main.nf's own functions, with stand-ins for error, exists and splitCsv."""
    Path("samples.csv").write_text(text)
    source = (PIPELINE / "main.nf").read_text()
    functions = source[source.index("\ndef ") : source.index("\nworkflow {")]
    driver = """
        def error(message) { System.err.println(message); System.exit(1) }
        java.nio.file.Path.metaClass.exists = { -> delegate.toFile().exists() }
        def sheet = new File('samples.csv').toPath()
        def cells = sheetText(sheet).readLines().collect { it.split(',', -1)*.trim()*.replace('"', '') }
        def rows = cells.drop(1).collect { row -> cells[0].withIndex().collectEntries { k, i -> [k, row[i]] } }
        print sheetSamples(sheet, rows)
    """
    return groovy(functions + driver, {}, status)


@pytest.mark.parametrize("process", MODULES)
def test_a_module_parses_and_its_stub_makes_every_output(process):
    assert [p.name for p in Module.from_file(str(MODULES[process])).processes] == [process]
    assert task(process, {}, section="stub")


def test_the_pipeline_parses_and_includes_what_exists():
    includes = Module.from_file(str(PIPELINE / "main.nf")).includes
    found = {i.items[0].name: PIPELINE / f"{i.from_module}.nf" for i in includes}
    assert found and found.items() <= MODULES.items()
    assert ConfigFile.from_file(str(PIPELINE / "nextflow.config")).error is None


@pytest.mark.parametrize("process", [name for name in MODULES if name.startswith("SWPIPE")])
def test_meta_yml_names_the_inputs_and_outputs(process):
    source = MODULES[process].read_text()
    meta = yaml.safe_load(MODULES[process].with_name("meta.yml").read_text())
    inputs = [name for channel in meta["input"] for item in channel for name in item]
    declared = source[source.index("input:") : source.index("output:")]
    assert inputs == re.findall(r"(?:val|path)\((\w+)", declared)
    assert list(meta["output"]) == [name for _, name, _ in OUTPUT.findall(source)]


def test_the_pipelines_commands_from_reads_to_the_report():
    index = task("SWPIPE_INDEX", {"fasta": ["ref.fa"]})["index"]
    sections = [Path("software_mqc_versions.yml")]
    for sample in "ab":
        outputs = align(sample, index, ext={"args": "-x indel"})
        check_repaired(outputs["bam"][0], outputs["stats"][0], sample)
        sections += outputs["multiqc"]
    sections[0].write_text(f"swpipe: '{outputs['versions_swpipe']}'\n")
    folder = task("MULTIQC", {"sections": sections})["report"][0].parent
    check_report(folder, {"a", "b"})
    assert "swpipe" in (folder / "multiqc_data/multiqc_software_versions.txt").read_text()


def test_a_failing_aligner_fails_the_task(failing_aligners):
    assert "swpipe: 880 records" in align(status=3)


def test_an_accelerator_never_falls_back(no_opencl):
    assert "OpenCL" in align(status=1, gpu={"request": 1})


def test_realign_keeps_a_name_as_text_and_a_sorted_file_sorted():
    run("samtools", "sort", "-o", "sorted.bam", "aligned.sam")
    name = "-Jo's $HOME; x"
    files = {"alignments": ["sorted.bam"], "fasta": ["ref.fa"]}
    outputs = task("SWPIPE_REALIGN", files, sample=name, ext={"args": "-x indel --write-index"})
    assert [path.name for path in outputs["alignments_index"]] == [f"{name}.bam.csi"]
    assert gapped(sorted_records(outputs["alignments"][0])) >= gapped(records("sorted.bam")) + 20
    assert json.loads(outputs["stats"][0].read_text())["sample"] == name


def test_rescore_searches_a_gzip_reference_and_writes_another_format():
    run("gzip", "ref.fa")
    files = {"alignments": ["aligned.sam"], "fasta": ["ref.fa.gz"]}
    files["index"] = task("SWPIPE_INDEX", files)["index"]
    outputs = task("SWPIPE_RESCORE", files, ext={"prefix": "fresh", "suffix": "sam"})
    assert [path.name for path in outputs["alignments"]] == ["fresh.sam"]
    after = records(outputs["alignments"][0])
    assert [read[:5] for read in after] == [read[:5] for read in records("aligned.sam")]
    summary = json.loads(outputs["stats"][0].read_text())
    assert summary["search"] and summary["records"]["scored"] == RECORDS


def test_a_spreadsheet_is_read():
    expected = "[[[id:a], [a_1.fq.gz, a_2.fq.gz]], [[id:b], [b_1.fq.gz]]]"
    assert read_sheet(SPREADSHEET).stdout == expected


@pytest.mark.parametrize(("sheet", "message"), BAD_SHEETS)
def test_a_bad_sheet_is_explained(sheet, message):
    assert message in read_sheet(sheet, status=1).stderr
