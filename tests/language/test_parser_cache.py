import subprocess
import sys

CHECK = "import committee_dsl as cmt; print(len(cmt.parse('members 3; logic any').members))"


def checked(cache):
    done = subprocess.run([sys.executable, "-X", f"pycache_prefix={cache}", "-c", CHECK], capture_output=True)
    return done.stdout.strip(), done.stderr


def test_damaged_tables_are_replaced_without_a_word(tmp_path):
    assert checked(tmp_path) == (b"3", b"")
    [saved] = tmp_path.rglob("*.tables")
    saved.write_bytes(saved.read_bytes()[:200])
    assert checked(tmp_path) == (b"3", b"")
    assert saved.stat().st_size > 200


def test_no_folder_need_be_writable(tmp_path):
    (tmp_path / "file").touch()
    assert checked(tmp_path / "file" / "cache") == (b"3", b"")
