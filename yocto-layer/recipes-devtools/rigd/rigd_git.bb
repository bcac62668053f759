SUMMARY = "CAN and UART recorder for hardware test benches"
DESCRIPTION = "rigd records CAN and UART beside a device under test, and lets people, CI and \
               AI agents read and drive the device through one policy gate. hilctl is its client."
SECTION = "devel"
CVE_PRODUCT = "rigd"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://LICENSE-APACHE;md5=22a53954e4e0ec258dfce4391e905dac \
    file://LICENSE-MIT;md5=bf05ab27ed510a30bc8c09880487ae91 \
"

DEPENDS += "qemu-native"

PV = "0.1.0+git"

# The commit that this layer is part of, so that the crate list and Cargo.lock always match.
RIGD_CHECKOUT := "${@os.path.realpath('${THISDIR}/../../..')}"
SRC_URI = "git://${RIGD_CHECKOUT};protocol=file;usehead=1;nobranch=1"
# nooelint: oelint.vars.autorev
SRCREV = "${AUTOREV}"

require ${BPN}-crates.inc

inherit bash-completion cargo cargo-update-recipe-crates features_check systemd useradd

REQUIRED_DISTRO_FEATURES = "systemd"
# rigd-manuals is built for the target along with the programs, which spares a native build of them.
REQUIRED_MACHINE_FEATURES = "qemu-usermode"

CARGO_BUILD_FLAGS += "--package rigd --package hilctl --package riglab --package rigd-manuals"
# BitBake splits off the debug symbols itself.
export CARGO_PROFILE_RELEASE_STRIP = "none"

RIGD_PROGRAMS = "${B}/target/${CARGO_TARGET_SUBDIR}"
RIGD_EMULATOR = "${@oe.qemu.qemu_wrapper_cmdline(d, '${STAGING_DIR_HOST}', ['${STAGING_LIBDIR}', '${STAGING_BASELIBDIR}'])}"

SYSTEMD_PACKAGES = "${PN} ${PN}-lab"
SYSTEMD_SERVICE:${PN} = "rigd.service rigd.socket"
SYSTEMD_SERVICE:${PN}-lab = "riglab-join.service riglab-serve.service"
# Each needs keys that the image does not have.
SYSTEMD_AUTO_ENABLE:${PN}-lab = "disable"

# As systemd/rigd.sysusers, but when the image is made, since its root may be read-only.
USERADD_PACKAGES = "${PN} ${PN}-lab"
USERADD_PARAM:${PN} = "--system --user-group --groups dialout --comment 'Test bench recorder' \
                       --home-dir ${localstatedir}/lib/rigd --no-create-home --shell /sbin/nologin rigd"
USERADD_PARAM:${PN}-lab = "--system --user-group --comment 'Lab of test benches' \
                           --home-dir ${localstatedir}/lib/riglab --no-create-home --shell /sbin/nologin riglab"

do_compile:append() {
    rm -rf ${B}/manuals
    ${RIGD_EMULATOR} ${RIGD_PROGRAMS}/rigd-manuals ${B}/manuals
}

do_install() {
    ${S}/packaging/install ${RIGD_PROGRAMS} ${B}/manuals ${D} ${prefix}
    install -d ${D}${sysconfdir}/rigd
}

PACKAGES =+ "${PN}-fish-completion ${PN}-lab ${PN}-zsh-completion"

FILES:${PN} += "${datadir}/dbus-1 ${nonarch_libdir}/sysusers.d"
FILES:${PN}-fish-completion += "${datadir}/fish"
FILES:${PN}-lab += "${bindir}/riglab"
FILES:${PN}-zsh-completion += "${datadir}/zsh"

# The example rigs hold firmware for the virtual Cortex-M0.
# nooelint: oelint.vars.insaneskip
INSANE_SKIP:${PN}-doc += "arch"

RDEPENDS:${PN}-lab += "${PN}"
RRECOMMENDS:${PN} += "kernel-module-can kernel-module-can-dev kernel-module-can-raw"
