#include <FlexCAN_T4.h>
enum class CanId : uint32_t { Pedals = 0x100, Command = 0x200, Status, Bms = 0x300 };
class Node {
 public:
  Node() { status_.id = static_cast<uint32_t>(CanId::Status); }
  void onReceive(const CAN_message_t &msg) {
    switch (static_cast<CanId>(msg.id)) {
      case CanId::Bms: decodeBms(msg.buf); break;
      case CanId::Pedals: pedal_ = ((uint16_t)msg.buf[1] << 8) + msg.buf[0]; break;
      default: break;
    }
  }
  void tick() {
    status_.buf[0] = state_; status_.buf[1] = faults_;
    can1.write(status_);
    CAN_message_t m;
    m.id = 0x200; m.len = 8;
    m.buf[4] = (m.buf[4] & ~0x06) | ((dir_ & 3) << 1);
    m.buf[7] = n_++ & 0x0F;
    can1.write(m);
  }
 private:
  void decodeBms(const uint8_t *raw) { volts_ = raw[0] | raw[1] << 8; amps_ = raw[2] | raw[3] << 8; }
  CAN_message_t status_; int pedal_, state_, faults_, dir_, n_, volts_, amps_;
};

