# Only on request, since adding a layer must not change the kernel.
require ${@bb.utils.contains('DISTRO_FEATURES', 'rigd', 'rigd-can.inc', '', d)}
