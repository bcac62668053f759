/* Taken as defined where the analysed files do not define them. */
#define FUNC(type, memory) type
#define FUNC_P2VAR(type, pointer, memory) type *
#define FUNC_P2CONST(type, pointer, memory) const type *
#define VAR(type, memory) type
#define CONST(type, memory) const type
#define P2VAR(type, memory, pointer) type *
#define P2CONST(type, memory, pointer) const type *
#define CONSTP2VAR(type, memory, pointer) type *const
#define CONSTP2CONST(type, memory, pointer) const type *const
#define P2FUNC(type, pointer, name) type (*name)
#define TASK(name) void name(void)
#define ISR(name, ...) void name(void)
#define STATIC static
#define INLINE inline
#define LOCAL_INLINE static inline
#define __STATIC_INLINE static inline
#define STD_ON 1
#define STD_OFF 0
#define TRUE 1
#define FALSE 0
#define __attribute__(list)
#define __declspec(list)
#define _Pragma(text)
#define __interrupt
#define __weak
#define __packed
#define __IO
#define IRAM_ATTR
#define PROGMEM
#define __far
#define __near
#define __huge
#define __root
#define __no_init
#define __ramfunc
#define __irq
#define __IOM
#define CAN_SFF_MASK 0x7FF
#define CAN_EFF_MASK 0x1FFFFFFF
#define BIT(n) (1 << (n))
#define bitRead(value, n) (((value) >> (n)) & 1)
#define bitSet(value, n) ((value) |= 1 << (n))
#define bitClear(value, n) ((value) &= ~(1 << (n)))
#define bitWrite(value, n, on) ((value) |= ((on) & 1) << (n))
