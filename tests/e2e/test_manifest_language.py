import json
from pathlib import Path

import pytest
from project import Project, ran, states
from steps import command, write_steps


def test_axes_are_inherited_and_gathered(project: Project) -> None:
    project.write("words.txt", "a\nno\n# a\na\n")
    project.manifest("""
        steps:
          total:
            stage: generate
            gather: {lines: line.line}
            run: ls $lines > $table; cat $lines/* >> $table
            outputs: {table: total.txt}
          count:
            stage: ingest
            each: {word: [a, no]}
            inputs: {words: ./words.txt}
            run: grep -cx "$word" $words > $count
            outputs: [count]
          line:
            stage: generate
            each: {copy: {from: 1, to: 3, step: 2}}
            inputs: {count: count.count}
            run: echo "$word $(cat $count)" > $line
            outputs: line
    """)
    labels = ["copy=1,word=a", "copy=1,word=no", "copy=3,word=a", "copy=3,word=no"]
    assert list(states(project.run())) == ["count[word=a]", "count[word=no]", *(f"line[{x}]" for x in labels), "total"]
    assert project.get("total.table").splitlines() == [*labels, "a 2", "no 1", "a 2", "no 1"]


def test_inputs_pair_up_on_a_shared_axis_which_a_step_may_narrow(project: Project) -> None:
    write_steps(
        project,
        a=command("printf a$n > $out", each={"n": [1, 2, 3]}),
        b=command("printf b$n > $out", each={"n": [3, 2, 1]}),
        c=command("cat $x $y > $out", each={"n": [3, 1]}, inputs={"x": "a.out", "y": "b.out"}),
    )
    assert "c[n=2]" not in states(project.run())
    assert [project.get(f"c[n={n}].out") for n in (1, 3)] == ["a1b1", "a3b3"]


@pytest.mark.parametrize("text", ["no", "1.10", "010", "0x1F", "1e3", "null", "~", "2024-01-02", "1_000"])
def test_a_scalar_keeps_its_text(project: Project, text: str) -> None:
    project.manifest(f"""
        vars: {{v: {text}}}
        steps:
          s: {{stage: generate, each: {{a: [{text}]}}, env: {{E: {text}}}, run: echo $v $a $E > $out, outputs: [out]}}
    """)
    project.run()
    assert project.get("s.out").split() == [text] * 3


def test_values_are_never_read_as_shell_or_as_paths(project: Project) -> None:
    values = ["$(exit 1)", "a b; exit 1", "'\"", "line\nbreak", "../up", "-n", "", "é", "x" * 300, "x" * 301, "a,b=c"]
    write_steps(
        project,
        each=command('printf "%s\\0" "$v" > $out', each={"v": values}),
        all=command("cat $parts/* > $out", gather={"parts": "each.out"}),
    )
    project.run()
    assert sorted(project.get("all.out").split("\0")[:-1]) == sorted(values)


def test_instances_whose_values_look_like_axes_keep_apart(project: Project) -> None:
    write_steps(project, s=command(": > $out", each={"a": ["1", "1,b=2", "1%2Cb=2"], "b": ["3", "2,b=3"]}))
    assert len(set(json.loads(project.engine("check", "m.yaml", "--json").stdout)["steps"])) == 6


def test_set_overrides_scalars_and_lists(project: Project) -> None:
    write_steps(
        project,
        {"sizes": [1], "text": "x"},
        s=command('echo "$text/$sizes" > $out', each={"n": ["0", "$sizes"]}),
    )
    assert ran(project.run("--set", "sizes=4,5", "--set", "text=a,b=c")) == ["s[n=0]", "s[n=4]", "s[n=5]"]
    assert project.get("s[n=4].out") == "a,b=c/4 5\n"


def test_a_path_is_relative_to_its_file_or_to_where_it_was_typed(project: Project) -> None:
    project.write("data/in.txt", "typed")
    project.write("sub/data/in.txt", "written")
    write_steps(project, {"folder": "./data"}, s=command("cat $x > $out", inputs={"x": "$folder/in.txt"}))
    (project.folder / "m.yaml").rename(project.folder / "sub/m.yaml")
    project.run(manifest="sub/m.yaml")
    assert project.get("s.out") == "written"
    project.run("--set", "folder=data", manifest="sub/m.yaml")
    assert project.get("s.out") == "typed"


def test_an_axis_chooses_a_source_and_a_file_name(project: Project) -> None:
    project.write("a.txt", "A")
    project.write("b.txt", "B")
    write_steps(
        project,
        s=command(
            'echo "$(cat $x) ${out##*/}" > $out',
            each={"file": ["./a.txt", "./b.txt"], "name": ["n.csv"]},
            inputs={"x": "$file"},
            outputs={"out": "$name"},
        ),
    )
    project.run()
    assert project.get("s[file=./b.txt,name=n.csv].out") == "B n.csv\n"


def test_written_keys_win_over_merged_ones(project: Project) -> None:
    project.manifest("""
        steps:
          a: &base {stage: generate, run: echo $E > $out, env: {E: base}, outputs: [out]}
          b: {env: {E: before}, <<: *base}
          c: {<<: [{env: {E: first}}, *base]}
          d: {<<: *base, env: {E: after}}
    """)
    project.run()
    assert [project.get(f"{name}.out").strip() for name in "abcd"] == ["base", "before", "first", "after"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_encodings_and_line_ends_do_not_change_the_key(project: Project, encoding: str) -> None:
    path: Path = project.manifest("""
        steps:
          s:
            stage: generate
            run: |
              echo é > $out
              echo b >> $out
            outputs: [out]
    """)
    project.run()
    mark = "\ufeff" if encoding.endswith("-be") else ""
    path.write_bytes((mark + path.read_text().replace("\n", "\r\n")).encode(encoding))
    assert ran(project.run()) == []


def test_a_long_chain_is_planned(project: Project) -> None:
    chain = {f"s{i}": command("cp $x $out", inputs={"x": f"s{i + 1}.out"}) for i in range(5000)}
    write_steps(project, **chain, s5000=command(": > $out"))
    assert json.loads(project.engine("check", "m.yaml", "--json").stdout)["steps"][0] == "s5000"


def test_a_dot_in_a_shipped_var_is_the_current_folder(project: Project) -> None:
    refusal = project.engine("plan", "builtin:nightly", code=1).stderr
    assert str(project.folder) in refusal and "share/engine" not in refusal


def test_a_range_is_set_like_any_list(project: Project) -> None:
    project.manifest("vars: {n: {from: 1, to: 9}}\nsteps: {a: {stage: generate, each: {i: $n}, run: 'true'}}")
    assert [step["id"] for step in project.run("--set", "n=3,5")["steps"]] == ["a[i=3]", "a[i=5]"]
