command -v chromium >/dev/null || debian chromium
command -v firefox-esr >/dev/null || debian firefox-esr
