"""PyInstaller's description of Beholder, for every platform. Run it through build.py."""

import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, copy_metadata

from bundling import contents, macos, windows
from bundling.icon import write_icon
from bundling.licences import require_no_gpl
from bundling.notices import components, notices
from bundling.project import PACKAGING, ROOT

work = Path(CONF["workpath"])
required = contents.required_distributions()
datas = [(str(ROOT / "docs"), "beholder_resources/manual")]
for package in ("beholder_engine", "beholder_resources", "chardet", "jsonschema_specifications", "latex2mathml"):
    datas += collect_data_files(package)
datas += collect_data_files("spellchecker", includes=["**/en.*", "**/ru.*"])
for name in sorted(required):
    datas += copy_metadata(name)

analysis = Analysis(
    [str(PACKAGING / "start.py")],
    hiddenimports=contents.own_modules(),
    excludes=contents.excluded_modules(required),
    datas=datas,
    binaries=contents.vendored_runtimes(required),
    hookspath=[str(PACKAGING / "hooks")],
)
files = contents.used_files(analysis.binaries + analysis.datas)
bundled = components(source for _, source, _ in analysis.scripts + analysis.pure + files)
require_no_gpl(bundled)
text = work / "notices.txt"
text.write_text(notices(bundled), encoding="utf-8")
files.append((str(Path("beholder_resources", text.name)), str(text), "DATA"))
modules = PYZ(analysis.pure)


def program(name: str, **options: object) -> EXE:
    return EXE(modules, analysis.scripts, name=name, exclude_binaries=True, **options)


if sys.platform == "darwin":
    app = program("Beholder", console=False, codesign_identity=macos.signing_identity())
    BUNDLE(
        app,
        files,
        name="Beholder.app",
        icon=str(write_icon(work / "beholder.icns")),
        bundle_identifier=macos.IDENTIFIER,
        info_plist=macos.info_plist(),
    )
elif sys.platform == "win32":
    looks = {"icon": str(write_icon(work / "beholder.ico")), "version": windows.version_resource()}
    COLLECT(program("Beholder", console=False, **looks), program(windows.COMMAND_LINE, **looks), files, name="windows")
else:
    COLLECT(program("beholder"), files, name="beholder")
