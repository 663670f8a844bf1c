#!/bin/sh
# Puts Beholder, where it now lies, in your applications menu and in ~/.local/bin. --remove takes it out again.
set -eu
here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/beholder.desktop
icon=$data/icons/hicolor/scalable/apps/beholder.svg
link=$HOME/.local/bin/beholder

if [ "${1:-}" = --remove ]; then
  rm -f "$entry" "$icon" "$link"
  echo "Beholder is out of the menu. Your conversations and models are still in $data/Beholder."
  exit
fi

mkdir -p "$(dirname "$entry")" "$(dirname "$icon")" "$(dirname "$link")"
cp "$here/beholder.svg" "$icon"
ln -sf "$here/beholder" "$link"
# A desktop entry's command is unescaped twice: as a value, then as a quoted argument.
program=$(printf %s "$here/beholder" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
  grep -v '^Exec=' "$here/beholder.desktop"
  printf 'Exec="%s" %%F\n' "$program"
} >"$entry"
update-desktop-database "$data/applications" 2>/dev/null || true # for "Open with"; not every desktop has or needs it
echo "Beholder is in the menu."
