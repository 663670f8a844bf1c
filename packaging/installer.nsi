; Installs for one user, with no administrator. bundling/windows.py defines the names in capitals.
; Conversations and models are in $LOCALAPPDATA\Beholder, which nothing here writes to or deletes.

Target ${ARCHITECTURE}
Name "Beholder"
OutFile "${INSTALLER}"
InstallDir "$LOCALAPPDATA\Programs\Beholder"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
BrandingText "Beholder ${VERSION}"

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Beholder"
!define FILE_CLASS "Beholder.File"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\Beholder.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Beholder will be removed. Your conversations and models are kept."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be opened for writing.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "Beholder is running. Quit it, then retry." /SD IDCANCEL IDCANCEL`
      Abort "Beholder is running, so nothing was changed."
    ${EndIf}
  ${Loop}
!macroend

; By name, never the whole folder: /D may have put Beholder beside other files.
!macro RemoveProgram
  !insertmacro WaitUntilClosed "Beholder.exe"
  !insertmacro WaitUntilClosed "beholder-cli.exe"
  ${If} ${FileExists} "$INSTDIR\Beholder.exe"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
  Delete "$INSTDIR\Beholder.exe"
  Delete "$INSTDIR\beholder-cli.exe"
!macroend

!macro OfferFor ENDING
  WriteRegStr HKCU "Software\Classes\${ENDING}\OpenWithProgids" "${FILE_CLASS}" ""
!macroend

!macro WithdrawFor ENDING
  DeleteRegValue HKCU "Software\Classes\${ENDING}\OpenWithProgids" "${FILE_CLASS}"
!macroend

Section
  !insertmacro RemoveProgram ; an older version's libraries must not be left among the new
  SetOutPath "$INSTDIR"
  File /r "${SOURCE}\*"
  WriteUninstaller "$INSTDIR\Uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Beholder.lnk" "$INSTDIR\Beholder.exe"

  WriteRegStr HKCU "Software\Classes\${FILE_CLASS}\shell\open\command" "" '"$INSTDIR\Beholder.exe" "%1"'
  !define EACH OfferFor
  !include "${ENDINGS}"
  ${RefreshShellIcons}

  ${GetSize} "$INSTDIR" "/S=0K" $0 $1 $2
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize $0
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Beholder"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\Beholder.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\Uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\Uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Beholder.lnk"
  !define /redef EACH WithdrawFor
  !include "${ENDINGS}"
  DeleteRegKey HKCU "Software\Classes\${FILE_CLASS}"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
