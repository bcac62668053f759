header:
  version: 14

machine: qemuarm64
distro: nodistro
target: core-image-minimal

repos:
  rigd:
    layers:
      yocto-layer:
  bitbake:
    url: https://git.openembedded.org/bitbake
    branch: "2.18"
    layers:
      .: disabled
  openembedded-core:
    url: https://git.openembedded.org/openembedded-core
    branch: wrynose
    layers:
      meta:

local_conf_header:
  rigd: |
    INIT_MANAGER = "systemd"
    DISTRO_FEATURES:append = " rigd"
    IMAGE_INSTALL:append = " rigd kernel-modules iproute2"
