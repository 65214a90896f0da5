#!/usr/bin/python3
"""A stand-in for runcpu and runspec, with the documented behaviour that scripts/spec-cpu meets.

Like the real ones it appends checksums to the config and leaves a backup, applies `submit` to speed
runs only on request, and fails a benchmark that prints anything unexpected.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path

KIT = Path(os.environ["SPEC"])
IS_2017 = Path(sys.argv[0]).name == "runcpu"
BENCHMARKS = KIT / "benchspec" / ("CPU" if IS_2017 else "CPU2006")


def read_config(path):
    text = re.split(r"__HASH__|__MD5__", path.read_text())[0]
    text = re.sub(r"(?m)^include: *(\S+)", lambda m: (path.parent / m[1]).read_text(), text)
    lines = iter(text.replace("\\\n", " ").splitlines())
    sections, section = {}, "header"
    for line in lines:
        if match := re.fullmatch(r"([\w.]+)(=\w+)*:", line):
            section = match[1]
        elif match := re.fullmatch(r"\s*(\w+)\s*=\s*(.*)", line):
            value = match[2]
            if value.startswith("<<"):
                value = "\n".join(iter(lines.__next__, value[2:]))
            sections.setdefault(section, {})[match[1]] = value
    return sections


def submit(settings, name, command):
    script = "\n".join(settings[key] for key in sorted(settings) if re.fullmatch(r"submit\d*", key))
    if not script or (not name.endswith("_r") and settings.get("use_submit_for_speed") != "1"):
        return command
    return re.sub(r"\$\{command\}|\$command\b", lambda _: command, script).replace("\\$", "$")


def run(name, sections):
    settings = sections.get("header", {}) | sections.get("default", {}) | sections.get(name, {})
    folder = BENCHMARKS / name / "run" / "run_base_ref_test.0000"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "out").write_text("")
    command = submit(settings, name, "../../exe > out 2>> err")
    started = time.monotonic()
    status = subprocess.run(["/bin/sh", "-c", command], cwd=folder).returncode
    if status != 0 or (folder / "out").read_text() != "done\n":
        return [1, "--", "--", 0, "RE"]
    return [1, f"{time.monotonic() - started:.6f}", 1.5, 1, "S"]


def write_result(results, folder):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"CPU.{len(list(folder.glob('*.csv'))) + 1:03}.csv"
    columns = ["{} # Copies", "Est. {} Run Time", "Est. {} Rate", "{} Selected", "{} Status"]
    header = ["Benchmark", *(c.format(t) for t in ("Base", "Peak") for c in columns), "Description"]
    rows = [[name, *base, "", "", "", "", "NR", ""] for name, base in results.items()]
    with open(path, "w") as file:
        writer = csv.writer(file)
        writer.writerow(["valid", 0])
        for title in ("Full Results Table", "Selected Results Table"):
            writer.writerows([[], [title], [], header, *rows])
    return path


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", required=True)
    parser.add_argument("--output_format", default="text")
    parser.add_argument("--noreportable", action="store_true")
    parser.add_argument("benchmarks", nargs="+")
    given = parser.parse_args()

    config = KIT / "config" / given.config
    sections = read_config(config)
    header = sections.get("header", {})
    os.environ |= {key[7:]: value for key, value in header.items() if key.startswith("preENV_")}
    if not re.search("__HASH__|__MD5__", config.read_text()):
        print("Building")
        Path(f"{config}.backup").write_text(config.read_text())
        config.write_text(config.read_text() + ("\n__HASH__\n" if IS_2017 else "\n__MD5__\n"))

    results = {folder.name: ["", "", "", "", "NR"] for folder in sorted(BENCHMARKS.iterdir())}
    for name in given.benchmarks:
        if name not in results:
            sys.exit(f"Can't find benchmark '{name}'")
        results[name] = run(name, sections)
    if given.output_format == "csv":
        path = write_result(results, Path(header.get("output_root", KIT)) / "result")
        if "output_root" in header:
            print(f"format: CSV -> {path}")


main()
