"""What can be checked with nothing frozen, the macOS app included."""

import os
import plistlib
import runpy
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import av
import pytest
from PIL import Image

from beholder.ui.chat.attachment_sources import PICKABLE
from bundling import contents, ffmpeg, linux, macos, video
from bundling.icon import write_icon
from bundling.licences import require_no_gpl
from bundling.notices import Component, components, notices
from bundling.project import ENDINGS, PACKAGING, ROOT, VERSION

pytest.importorskip("PyInstaller")

ACCOUNT = {"APPLE_ID": "me", "APPLE_TEAM_ID": "team", "APPLE_APP_PASSWORD": "secret"}
IDENTITY = {"MACOS_SIGNING_IDENTITY": "Developer ID Application: Me"}


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    for name in ACCOUNT | IDENTITY:
        monkeypatch.setenv(name, "")  # as a workflow passes a secret that is not set


def test_open_with_offers_what_the_file_picker_does():
    left_to_editors_and_browsers = {"tsv", "log", "html", "htm", "xml"}
    assert set(ENDINGS) | left_to_editors_and_browsers == set(PICKABLE.split())


def test_everything_bundled_is_pinned():
    pinned = {line.partition("==")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}
    assert contents.required_distributions() - pinned == {"beholder"}


def test_modules_imported_by_name_are_in_and_test_tools_are_out():
    assert {"beholder.export.markup", "beholder_engine.api", "beholder_resources"} <= set(contents.own_modules())
    excluded = set(contents.excluded_modules(contents.required_distributions()))
    assert {"pytest", "openai", "hf_xet"} <= excluded
    assert not excluded & {"beholder", "PIL", "google", "sympy", "yaml"}


@pytest.mark.parametrize(
    ("plugin", "kept"),
    [
        ("platforms/libqcocoa.dylib", True),
        ("platforms/qwindows.dll", True),
        ("imageformats/libqtiff.dylib", True),
        ("platforms/libqvnc.so", False),
        ("imageformats/qpdf.dll", False),
        ("platforminputcontexts/libqtvirtualkeyboardplugin.dylib", False),
    ],
)
def test_qt_plugins(plugin, kept):
    assert bool(contents.used_qt_plugins([(f"/Qt/plugins/{plugin}", "")])) == kept


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("onnxruntime/capi/libonnxruntime.1.32.0.dylib", False),
        (r"onnxruntime\capi\onnxruntime.dll", False),
        (r"onnxruntime\capi\onnxruntime_providers_shared.dll", True),
        ("libfreetype.so.6", False),
        ("libfreetype-57f805ba.so.6.20.6", True),  # Pillow's own
        ("beholder-0.1.0.dist-info/direct_url.json", False),
        ("beholder-0.1.0.dist-info/METADATA", True),
    ],
)
def test_files(name, kept):
    assert bool(contents.used_files([(name, "", "DATA")])) == kept


def test_notices_follow_the_files_given():
    plain, with_video = notices(components([Image.__file__])), notices(components(pyavs_own("*avcodec*")))
    assert "Secret Labs" in plain and "FFmpeg" not in plain and "Qt and PySide6" not in plain
    assert ffmpeg.FFMPEG.url in with_video and "GNU LESSER GENERAL PUBLIC" in with_video and "pillow" not in with_video


def pyavs_own(pattern):
    return [str(path) for path in Path(av.__file__).parents[1].glob(f"av*/**/{pattern}") if ".py" not in path.suffix]


@pytest.mark.parametrize(
    ("pattern", "reason"), [("*x264*", "licence is not known"), ("*avutil[-.]*", "linked to x264")]
)
def test_the_libraries_of_pyavs_wheel_stop_a_build(pattern, reason):
    with pytest.raises(SystemExit, match=reason):
        require_no_gpl(components(pyavs_own(pattern)))


@pytest.mark.parametrize(
    ("licence", "text", "name", "content", "is_refused"),
    [
        ("GPL-3.0-or-later", "", "a.py", b"", True),
        ("MIT AND AGPL-3.0", "", "a.py", b"", True),
        ("GNU General Public License v2 (GPLv2)", "", "a.py", b"", True),
        ("", "  GNU GENERAL PUBLIC LICENSE\n Version 3", "a.py", b"", True),
        ("MIT", "", "libreadline.so.8", b"", True),
        ("MIT", "", "libzvbi.0.dylib", b"", True),
        ("MIT", "", "Qt6VirtualKeyboard.dll", b"", True),
        ("MIT", "", "_native.pyd", b"MZ x264_2pass.log", True),
        ("MIT", "", "libavcodec.so.62", b"\x7fELF x264 - core %d", False),
        ("MIT", "", "libavcodec.so.62", b"\x7fELF --enable-gpl", True),
        ("LGPL-3.0-only OR GPL-2.0-only", "", "libQt6Core.so.6", b"\x7fELF", False),
        ("GNU Lesser General Public License v3 (LGPLv3)", "", "libheif-7a3e919c.so.1", b"\x7fELF", False),
        (
            "",
            "Permission is hereby granted, free of charge, to anyone. It suits the GPL.",
            "a.txt",
            b"x264_2pass.log",
            False,
        ),
    ],
)
def test_gpl_code_is_found_by_licence_name_or_content(tmp_path, licence, text, name, content, is_refused):
    (tmp_path / "LICENSE").write_text(text)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SystemExit) if is_refused else nullcontext():
        require_no_gpl([Component("some 1.0", licence, [tmp_path / "LICENSE"], [tmp_path / name])])


def test_the_ffmpeg_that_is_compiled_is_of_the_series_that_pyav_is_linked_to():
    assert ffmpeg.FFMPEG.folder.split("-")[1].split(".")[:2] == av.ffmpeg_version_info.split(".")[:2]
    assert sorted(video.library_names(Path(pyavs_own("*x264*")[0]).parent)) == list(ffmpeg.LIBRARIES)


def test_a_source_that_is_not_the_published_one_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(ffmpeg, "CACHE", tmp_path)
    (tmp_path / f"{ffmpeg.DAV1D.folder}.tar.xz").write_bytes(b"other")
    with pytest.raises(SystemExit, match="is not the published"):
        ffmpeg.DAV1D.archive()


@pytest.mark.parametrize(("name", "edge"), [("a.ico", 256), ("a.icns", 1024)])
def test_icons(tmp_path, name, edge):
    with Image.open(write_icon(tmp_path / name)) as icon:
        assert icon.size == (edge, edge)
        assert icon.getpixel((0, 0))[3] == 0 and icon.getpixel((edge // 2, edge // 2)) == (0x27, 0x23, 0x5F, 255)


def test_the_spec_describes_a_windowed_signed_mac_app(monkeypatch, tmp_path):
    """PyInstaller's own steps are stood in for: they do nothing of a Mac's on another system."""
    from PyInstaller import config
    from PyInstaller.building import api, build_main, osx

    analysis = Mock(binaries=[], datas=[], scripts=[], pure=[])
    monkeypatch.setattr(build_main, "Analysis", Mock(return_value=analysis))
    for module, name in ((api, "PYZ"), (api, "EXE"), (osx, "BUNDLE")):
        monkeypatch.setattr(module, name, Mock())
    monkeypatch.setitem(config.CONF, "workpath", str(tmp_path))
    monkeypatch.setenv(*next(iter(IDENTITY.items())))
    monkeypatch.setattr("PyInstaller.utils.hooks.collect_data_files", lambda name, **_: [])
    installed = contents.required_distributions()  # this system's: those that only a Mac needs are not here to read
    monkeypatch.setattr(contents, "required_distributions", lambda: installed)
    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        runpy.run_path(str(PACKAGING / "beholder.spec"))

    program, bundle = api.EXE.call_args.kwargs, osx.BUNDLE.call_args
    assert (program["console"], program["codesign_identity"]) == (False, *IDENTITY.values())
    assert "beholder_engine.runtime.coreml.server" in build_main.Analysis.call_args.kwargs["hiddenimports"]
    assert [Path(name).name for name, _, _ in bundle.args[1]] == ["notices.txt"]
    assert Path(bundle.kwargs["icon"]).read_bytes().startswith(b"icns")
    plist = plistlib.loads(plistlib.dumps(bundle.kwargs["info_plist"]))
    kinds = plist["CFBundleDocumentTypes"]
    assert {"public.heic", "com.adobe.pdf", "public.mpeg-4"} <= {kind["LSItemContentTypes"][0] for kind in kinds}
    assert {kind["LSHandlerRank"] for kind in kinds} == {"Alternate"}
    assert plist["CFBundleShortVersionString"] == VERSION and "screenshot" in plist["NSScreenCaptureUsageDescription"]


@pytest.mark.skipif(os.name == "nt", reason="it makes a symbolic link")
@pytest.mark.parametrize(
    ("credentials", "after"),
    [({}, []), (ACCOUNT, []), (IDENTITY, ["--sign"]), (IDENTITY | ACCOUNT, ["--sign", "notarytool", "stapler"])],
)
def test_the_disk_image_is_signed_and_notarised_as_far_as_credentials_go(monkeypatch, tmp_path, credentials, after):
    for name, value in credentials.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(subprocess, "run", run := Mock(return_value=Mock(returncode=0)))
    assert macos.wrap(tmp_path).suffix == ".dmg"
    assert [call.args[0][1] for call in run.call_args_list] == ["--verify", tmp_path / "Beholder.app", "create", *after]


@pytest.mark.skipif(os.name == "nt", reason="it makes a symbolic link")
def test_a_failed_notarisation_stops_the_build_and_shows_no_password(monkeypatch, tmp_path):
    for name, value in (IDENTITY | ACCOUNT).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(subprocess, "run", lambda command, check: Mock(returncode=int("notarytool" in command)))
    with pytest.raises(SystemExit, match="notarytool") as failure:
        macos.wrap(tmp_path)
    assert "secret" not in str(failure.value)


@pytest.mark.skipif(sys.platform != "linux", reason="for Linux desktops")
def test_the_archive_unpacks_and_joins_the_menu(monkeypatch, tmp_path, home):
    (tmp_path / "beholder").mkdir()
    (tmp_path / "beholder/beholder").touch(0o755)
    shutil.unpack_archive(linux.wrap(tmp_path), home / "50% $5", filter="tar")
    folder, entry = home / "50% $5/beholder", home / ".local/share/applications/beholder.desktop"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    subprocess.run([folder / "add-to-menu.sh"], check=True)
    assert rf'Exec="{home}/50%% \\$5/beholder/beholder" %F' in entry.read_text().splitlines()
    assert "image/heic;" in entry.read_text() and (home / ".local/bin/beholder").resolve() == folder / "beholder"
    subprocess.run([folder / "add-to-menu.sh", "--remove"], check=True)
    assert not entry.exists() and not (home / ".local/bin/beholder").is_symlink()
