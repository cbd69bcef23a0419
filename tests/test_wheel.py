import shutil
import site
import sys
import venv

from tests.support import copy_of_the_checkout, read_rows, run


def test_the_installed_commands_run_the_demo_outside_the_checkout(tmp_path):
    source, environment = copy_of_the_checkout(tmp_path / "source"), tmp_path / "environment"
    run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source])
    shutil.rmtree(source)

    venv.create(environment, symlinks=True)
    programs = environment / "bin"
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    run(pip, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    # Borrow the dependencies. The checkout stays out: a borrowed folder's .pth files are not read.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    where = run([programs / "python", "-c", "import search; print(search.__file__)"], cwd=tmp_path)
    assert where.stdout.startswith(str(packages))

    demo = ["--data", "demo", "--base", "tiny", "--trials", 1, "--epochs", 0.2]
    assert "Demo dev" in run([programs / "qa-search"], *demo, cwd=tmp_path).stdout
    assert "Demo dev" in run([programs / "qa-ensemble"], cwd=tmp_path).stdout
    (submission,) = tmp_path.glob("runs/*/ensemble/test_submission.csv")
    assert len(read_rows(submission)) == 638
    pair = ["--question", "Who?", "--context", "Ada"]
    assert "confidence" in run([programs / "qa-predict"], submission.parent, *pair).stdout
    api = "import spansearch; print(spansearch.train('demo', recipe='tiny', epochs=0.01).scores)"
    assert "f1" in run([programs / "python", "-c", api], cwd=tmp_path).stdout
