//! Every `unsafe` line of rigd: the kernel interfaces that nix does not wrap, or not without
//! allocating.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};

use nix::errno::Errno;
use nix::sys::mman::{self, MapFlags, ProtFlags};
use rigd_frames::{CanFrame, WallTime};

/// Plain data that the kernel may read or fill.
///
/// # Safety
/// Every bit pattern is a valid value.
pub unsafe trait Plain: Copy {}
// SAFETY: integers, and C structs and arrays of them.
unsafe impl Plain for c_int {}
// SAFETY: as above.
unsafe impl<const N: usize> Plain for [u32; N] {}
// SAFETY: as above.
unsafe impl Plain for libc::tpacket_req {}
// SAFETY: as above.
unsafe impl Plain for libc::tpacket_stats {}
// SAFETY: as above.
unsafe impl Plain for libc::sockaddr_ll {}
// SAFETY: as above; its union holds only integers.
unsafe impl Plain for libc::sockaddr_can {}

pub fn zeroed<T: Plain>() -> T {
    // SAFETY: all zeros is a valid `T`, as any bit pattern is.
    unsafe { mem::zeroed() }
}

pub fn set_option<T: Plain>(fd: impl AsFd, level: c_int, name: c_int, value: T) -> nix::Result<()> {
    let (fd, size) = (fd.as_fd().as_raw_fd(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel reads at most `size` bytes of `value`.
    Errno::result(unsafe { libc::setsockopt(fd, level, name, (&raw const value).cast(), size) })
        .map(drop)
}

pub fn option<T: Plain>(fd: impl AsFd, level: c_int, name: c_int) -> nix::Result<T> {
    let (fd, mut size) = (fd.as_fd().as_raw_fd(), size_of::<T>() as libc::socklen_t);
    let mut value: T = zeroed();
    // SAFETY: the kernel writes at most `size` bytes, and any bytes are a valid `T`.
    Errno::result(unsafe { libc::getsockopt(fd, level, name, (&raw mut value).cast(), &mut size) })
        .map(|_| value)
}

pub fn bind<T: Plain>(fd: impl AsFd, address: T) -> nix::Result<()> {
    let (fd, size) = (fd.as_fd().as_raw_fd(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel reads at most `size` bytes of `address`.
    Errno::result(unsafe { libc::bind(fd, (&raw const address).cast(), size) }).map(drop)
}

/// Makes a packet socket take only the packets that this host sends.
pub fn keep_only_outgoing(fd: impl AsFd) -> nix::Result<()> {
    let step = |code: u32, jt, jf, k| libc::sock_filter { code: code as u16, jt, jf, k };
    let packet_type = (libc::SKF_AD_OFF + libc::SKF_AD_PKTTYPE) as u32;
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, packet_type),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 0, 1, libc::PACKET_OUTGOING.into()),
        step(libc::BPF_RET | libc::BPF_K, 0, 0, u32::MAX),
        step(libc::BPF_RET | libc::BPF_K, 0, 0, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: `program` and the steps that it points to outlive the call, which copies them.
    Errno::result(unsafe {
        libc::setsockopt(
            fd.as_fd().as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_ATTACH_FILTER,
            (&raw const program).cast(),
            size_of_val(&program) as libc::socklen_t,
        )
    })
    .map(drop)
}

pub fn lock_in_memory<T>(memory: &mut [MaybeUninit<T>]) -> nix::Result<()> {
    let size = size_of_val(memory);
    // SAFETY: the range is one allocation of ours, and locking does not change its content.
    unsafe { mman::mlock(NonNull::from(memory).cast(), size) }
}

/// Unmaps the pages of this program's code and constants. They stay in the page cache, and those
/// that are used again come back from there.
pub fn unmap_program_pages() {
    unsafe extern "C" fn unmap(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description with so many headers. A segment that cannot
        // be written is mapped from the program's file, so the kernel restores the same bytes.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let info = &*info;
            for segment in std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) {
                if segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W == 0 {
                    let start = (info.dlpi_addr + segment.p_vaddr) as usize;
                    let length = segment.p_memsz as usize + start % page;
                    libc::madvise((start - start % page) as _, length, libc::MADV_DONTNEED);
                }
            }
        }
        // The program is the first object, and this ends the walk before the libraries.
        1
    }
    // SAFETY: `unmap` keeps no pointer, and does not use the one that is passed to it here.
    unsafe { libc::dl_iterate_phdr(Some(unmap), ptr::null_mut()) };
}

/// Gives the calling thread `SCHED_FIFO`.
pub fn set_fifo_priority(priority: u8) -> nix::Result<()> {
    // SAFETY: `sched_param` holds only integers. The call reads it and keeps no pointer.
    let code = unsafe {
        let mut parameters: libc::sched_param = mem::zeroed();
        parameters.sched_priority = priority.into();
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_FIFO, &parameters)
    };
    if code == 0 { Ok(()) } else { Err(Errno::from_raw(code)) }
}

/// A descriptor of our own for a port whose type offers only its number.
pub fn duplicate(port: &impl AsRawFd) -> std::io::Result<OwnedFd> {
    // SAFETY: `port` is borrowed, so its descriptor stays open during the call.
    unsafe { BorrowedFd::borrow_raw(port.as_raw_fd()) }.try_clone_to_owned()
}

/// What a serial driver has counted. The counts wrap.
#[derive(Clone, Copy, Debug)]
pub struct SerialCounts {
    /// Overruns of the hardware and of the kernel's buffer.
    pub overruns: u32,
    /// Framing and parity errors.
    pub damaged: u32,
    pub breaks: u32,
}

pub fn serial_counts(fd: impl AsFd) -> nix::Result<SerialCounts> {
    // `struct serial_icounter_struct` ends in nine reserved ints.
    let mut counts = [0_u32; 20];
    // SAFETY: this request writes one such struct, which `counts` has room for.
    Errno::result(unsafe {
        libc::ioctl(fd.as_fd().as_raw_fd(), libc::TIOCGICOUNT, counts.as_mut_ptr())
    })?;
    let [_cts, _dsr, _rng, _dcd, _rx, _tx, frame, overrun, parity, breaks, buf_overrun, ..] =
        counts;
    Ok(SerialCounts {
        overruns: overrun.wrapping_add(buf_overrun),
        damaged: frame.wrapping_add(parity),
        breaks,
    })
}

/// Sets `ASYNC_LOW_LATENCY`, with which an FTDI chip holds bytes back for 1 ms and not for 16.
pub fn set_low_latency(fd: impl AsFd) -> nix::Result<()> {
    const ASYNC_LOW_LATENCY: u32 = 1 << 13;
    // `struct serial_struct` has at most 72 bytes, and `flags` is its fifth int.
    let (fd, mut settings) = (fd.as_fd().as_raw_fd(), [0_u32; 32]);
    // SAFETY: this request writes one such struct, which `settings` has room for.
    Errno::result(unsafe { libc::ioctl(fd, libc::TIOCGSERIAL, settings.as_mut_ptr()) })?;
    settings[4] |= ASYNC_LOW_LATENCY;
    // SAFETY: this request reads the struct, and follows no pointer in it.
    Errno::result(unsafe { libc::ioctl(fd, libc::TIOCSSERIAL, settings.as_ptr()) }).map(drop)
}

/// Makes a request of an interface whose `ifr_data` points to `data`.
///
/// # Safety
/// `data` is at least as large as the struct that the request reads and writes.
unsafe fn interface_request(
    socket: impl AsFd,
    interface: &str,
    request: libc::c_ulong,
    data: &mut [u32],
) -> nix::Result<()> {
    // SAFETY: `ifreq` holds only integers and raw pointers.
    let mut header: libc::ifreq = unsafe { mem::zeroed() };
    let name = header.ifr_name.iter_mut().take(libc::IFNAMSIZ - 1);
    name.zip(interface.bytes()).for_each(|(place, byte)| *place = byte as libc::c_char);
    header.ifr_ifru.ifru_data = data.as_mut_ptr().cast();
    // SAFETY: both structs outlive the call, and the caller vouches for the size of `data`.
    Errno::result(unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), request as _, &raw mut header) })
        .map(drop)
}

/// The driver's name as `ethtool -i` shows it, padded with NULs.
pub fn driver_name(socket: impl AsFd, interface: &str) -> nix::Result<Vec<u8>> {
    const ETHTOOL_GDRVINFO: u32 = 3;
    // `struct ethtool_drvinfo` begins with the command and 32 bytes of name.
    let mut info = [0_u32; 49];
    info[0] = ETHTOOL_GDRVINFO;
    // SAFETY: that struct has 196 bytes.
    unsafe { interface_request(socket, interface, libc::SIOCETHTOOL, &mut info) }?;
    Ok(info[1..9].iter().flat_map(|word| word.to_ne_bytes()).collect())
}

/// Returns whether the hardware stamps what it receives, after asking it to if `turn_on` is set.
pub fn hardware_stamps(socket: impl AsFd, interface: &str, turn_on: bool) -> nix::Result<bool> {
    let request = if turn_on { libc::SIOCSHWTSTAMP } else { libc::SIOCGHWTSTAMP };
    // `struct hwtstamp_config` has the flags, the type for sending and the filter for receiving.
    let mut config = [0, libc::HWTSTAMP_TX_OFF, libc::HWTSTAMP_FILTER_ALL];
    // SAFETY: that struct has three ints.
    unsafe { interface_request(socket, interface, request, &mut config) }?;
    Ok(config[2] != libc::HWTSTAMP_FILTER_NONE)
}

/// The kind of the requests in `linux/usb/tmc.h`.
const USBTMC_IOC_NR: u32 = 91;

/// Sets how long each read and write of a usbtmc device may take.
pub fn usbtmc_set_timeout(fd: impl AsFd, timeout: std::time::Duration) -> nix::Result<()> {
    let (request, millis) = (libc::_IOW::<u32>(USBTMC_IOC_NR, 10), timeout.as_millis() as u32);
    // SAFETY: this request reads one `u32`, which `millis` is.
    Errno::result(unsafe { libc::ioctl(fd.as_fd().as_raw_fd(), request, &raw const millis) })
        .map(drop)
}

/// Has the instrument behind a usbtmc device drop its unread commands and replies.
pub fn usbtmc_clear(fd: impl AsFd) -> nix::Result<()> {
    let request = libc::_IO(USBTMC_IOC_NR, 2);
    // SAFETY: this request takes no argument.
    Errno::result(unsafe { libc::ioctl(fd.as_fd().as_raw_fd(), request) }).map(drop)
}

/// What the kernel delivered.
pub struct Delivery<'a> {
    /// This is empty if the packet did not fit its buffer.
    pub bytes: &'a [u8],
    pub stamp: WallTime,
}

impl Delivery<'_> {
    /// Returns `None` for CAN XL, which rigd cannot hold.
    #[inline(always)]
    pub fn frame(&self) -> Option<CanFrame> {
        // A short XL frame can be as long as one of the other kinds. Its flag is the top bit of the
        // byte that is their length.
        self.bytes.get(4).filter(|&&len| len < 0x80)?;
        CanFrame::from_socketcan(self.bytes)
    }
}

/// The `TPACKET_V2` receive ring of a packet socket.
pub struct PacketRing {
    socket: OwnedFd,
    memory: NonNull<c_void>,
    blocks: usize,
    /// The byte offset of the block that holds the next slot, and of the slot within it.
    next: (usize, usize),
}

// SAFETY: the mapping belongs to this value alone, and to no thread in particular.
unsafe impl Send for PacketRing {}

impl PacketRing {
    /// The kernel's header and address take 80 bytes, and an FD frame 72, aligned to 16.
    const SLOT_BYTES: usize = 160;
    /// A multiple of every page size that Linux uses.
    const BLOCK_BYTES: usize = 64 << 10;
    const SLOTS_PER_BLOCK: usize = Self::BLOCK_BYTES / Self::SLOT_BYTES;

    /// Gives `socket`, which is not bound yet, a ring of at least `slots` frames.
    pub fn map(socket: OwnedFd, slots: usize) -> nix::Result<Self> {
        let blocks = slots.div_ceil(Self::SLOTS_PER_BLOCK);
        let size = NonZeroUsize::new(blocks * Self::BLOCK_BYTES).ok_or(Errno::EINVAL)?;
        let version = libc::tpacket_versions::TPACKET_V2 as c_int;
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_VERSION, version)?;
        let request = libc::tpacket_req {
            tp_block_size: Self::BLOCK_BYTES as u32,
            tp_block_nr: blocks as u32,
            tp_frame_size: Self::SLOT_BYTES as u32,
            tp_frame_nr: (blocks * Self::SLOTS_PER_BLOCK) as u32,
        };
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_RX_RING, request)?;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new mapping at an address that the kernel chooses overlaps nothing.
        let memory = unsafe { mman::mmap(None, size, access, MapFlags::MAP_SHARED, &socket, 0) }?;
        Ok(Self { socket, memory, blocks, next: (0, 0) })
    }

    pub const fn slots(&self) -> usize {
        self.blocks * Self::SLOTS_PER_BLOCK
    }

    #[inline]
    fn slot(&self) -> *mut libc::tpacket2_hdr {
        self.memory.as_ptr().wrapping_byte_add(self.next.0 + self.next.1).cast()
    }

    #[inline]
    fn status(&self) -> &AtomicU32 {
        // SAFETY: a slot lies within the mapping, aligned to 16, and begins with its status word,
        // which both sides access atomically.
        unsafe { AtomicU32::from_ptr(self.slot().cast()) }
    }

    /// The oldest frame, and whether any was dropped between the last reading of the socket's
    /// statistics and this frame.
    #[inline]
    pub fn peek(&self) -> Option<(Delivery<'_>, bool)> {
        let status = self.status().load(Ordering::Acquire);
        if status & libc::TP_STATUS_USER == 0 {
            return None;
        }
        // SAFETY: the kernel leaves a slot alone from marking it as ours until `advance`.
        let (header, slot) = unsafe {
            (&*self.slot(), std::slice::from_raw_parts(self.slot().cast::<u8>(), Self::SLOT_BYTES))
        };
        let bytes =
            slot.get(header.tp_mac.into()..).and_then(|at| at.get(..header.tp_len as usize));
        let delivery = Delivery {
            bytes: bytes.unwrap_or_default(),
            stamp: WallTime::from_timespec(header.tp_sec.into(), header.tp_nsec.into()),
        };
        Some((delivery, status & libc::TP_STATUS_LOSING != 0))
    }

    /// Hands the slot that [`Self::peek`] showed back to the kernel.
    #[inline]
    pub fn advance(&mut self) {
        self.status().store(libc::TP_STATUS_KERNEL, Ordering::Release);
        let (block, slot) = (self.next.0, self.next.1 + Self::SLOT_BYTES);
        self.next = if slot + Self::SLOT_BYTES <= Self::BLOCK_BYTES {
            (block, slot)
        } else {
            ((block + Self::BLOCK_BYTES) % (self.blocks * Self::BLOCK_BYTES), 0)
        };
    }
}

impl AsFd for PacketRing {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for PacketRing {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no reference into it outlives a method call.
        let _ = unsafe { mman::munmap(self.memory, self.blocks * Self::BLOCK_BYTES) };
    }
}

/// The buffers for one `recvmmsg` on a raw CAN socket.
pub struct MessageBatch {
    headers: Vec<libc::mmsghdr>,
    /// These are reached only through the pointers in `headers`, so they are never moved or
    /// resized.
    buffers: Vec<MessageBuffers>,
    received: usize,
}

// SAFETY: the pointers lead into heap memory that this value owns.
unsafe impl Send for MessageBatch {}

/// Room for both kinds of timestamp and a drop count, aligned as control messages must be.
type Control = [u64; 16];

#[repr(C)]
struct MessageBuffers {
    vector: libc::iovec,
    control: Control,
    frame: [u8; CanFrame::FD_MTU],
}

pub struct Message<'a> {
    pub delivery: Delivery<'a>,
    /// `MSG_DONTROUTE` and `MSG_CONFIRM` tell the origin.
    pub flags: c_int,
    /// The socket's count of drops when this frame was queued.
    pub drops: u32,
    /// The controller's own timestamp, in microseconds since an epoch of its driver's choice.
    pub controller_stamp: Option<i64>,
}

impl MessageBatch {
    pub const CAPACITY: usize = 64;

    pub fn new() -> Self {
        // SAFETY: both structs hold only integers and raw pointers.
        let (mut headers, mut buffers): (Vec<libc::mmsghdr>, Vec<MessageBuffers>) = (0
            ..Self::CAPACITY)
            .map(|_| unsafe { mem::zeroed::<(libc::mmsghdr, MessageBuffers)>() })
            .unzip();
        for (index, header) in headers.iter_mut().enumerate() {
            // SAFETY: `index` is within `buffers`, which nothing else points to yet.
            unsafe {
                let buffer = buffers.as_mut_ptr().add(index);
                (*buffer).vector.iov_base = (&raw mut (*buffer).frame).cast();
                (*buffer).vector.iov_len = CanFrame::FD_MTU;
                header.msg_hdr.msg_iov = &raw mut (*buffer).vector;
                header.msg_hdr.msg_iovlen = 1;
                header.msg_hdr.msg_control = (&raw mut (*buffer).control).cast();
            }
        }
        Self { headers, buffers, received: Self::CAPACITY }
    }

    /// Takes up to `most` frames without blocking.
    pub fn receive(
        &mut self,
        socket: impl AsFd,
        most: usize,
    ) -> nix::Result<impl ExactSizeIterator<Item = Message<'_>>> {
        for header in &mut self.headers[..mem::take(&mut self.received)] {
            header.msg_hdr.msg_controllen = size_of::<Control>() as _;
        }
        // SAFETY: each header points to buffers of the lengths that it states.
        let count = Errno::result(unsafe {
            libc::recvmmsg(
                socket.as_fd().as_raw_fd(),
                self.headers.as_mut_ptr(),
                most.min(Self::CAPACITY) as u32,
                libc::MSG_DONTWAIT as _,
                ptr::null_mut(),
            )
        })?;
        self.received = count as usize;
        Ok(self.headers[..self.received].iter().zip(&self.buffers).map(|(header, buffers)| {
            let (stamp, drops, controller_stamp) = control_messages(&header.msg_hdr);
            let bytes = buffers.frame.get(..header.msg_len as usize).unwrap_or_default();
            let flags = header.msg_hdr.msg_flags;
            Message { delivery: Delivery { bytes, stamp }, flags, drops, controller_stamp }
        }))
    }
}

/// The kernel's timestamp, the drop count and the controller's timestamp of a message that the
/// kernel has just filled in.
#[inline]
fn control_messages(header: &libc::msghdr) -> (WallTime, u32, Option<i64>) {
    let (mut stamp, mut drops, mut controller) = (None, 0, None);
    // SAFETY: the macros stay within `msg_controllen`, and a message's type says what it holds.
    unsafe {
        let mut message = libc::CMSG_FIRSTHDR(header);
        while let Some(found) = message.as_ref() {
            let data = libc::CMSG_DATA(message);
            match (found.cmsg_level, found.cmsg_type) {
                (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS) => {
                    stamp = Some(data.cast::<libc::timespec>().read_unaligned());
                }
                // It holds three times, and the last is the hardware's.
                (libc::SOL_SOCKET, libc::SCM_TIMESTAMPING) => {
                    controller = Some(data.cast::<libc::timespec>().add(2).read_unaligned());
                }
                (libc::SOL_SOCKET, libc::SO_RXQ_OVFL) => {
                    drops = data.cast::<u32>().read_unaligned()
                }
                _ => {}
            }
            message = libc::CMSG_NXTHDR(header, message);
        }
    }
    // The fields are narrower on 32-bit targets.
    #[allow(clippy::unnecessary_cast)]
    let read =
        |time: libc::timespec| WallTime::from_timespec(time.tv_sec as i64, time.tv_nsec as i64);
    let controller = controller.map(|time| read(time).as_micros()).filter(|&micros| micros != 0);
    (stamp.map_or_else(WallTime::now, read), drops, controller)
}

/// How many frames the kernel has dropped because the socket's buffer was full.
pub fn socket_drops(fd: impl AsFd) -> nix::Result<u32> {
    let [.., drops]: [u32; libc::SK_MEMINFO_DROPS as usize + 1] =
        option(fd, libc::SOL_SOCKET, libc::SO_MEMINFO)?;
    Ok(drops)
}
