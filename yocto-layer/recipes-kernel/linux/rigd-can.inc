FILESEXTRAPATHS:prepend := "${THISDIR}/files:"

SRC_URI += "file://rigd-can.cfg"
