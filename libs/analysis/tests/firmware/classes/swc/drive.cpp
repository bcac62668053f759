#include "drive.hpp"
namespace vcu {
void Drive::run() {
  const auto bms = bus_.latest<msg::BmsStatus>();
  auto rpm = parser->vl["Inverter_Status"]["MotorSpeed"];
  msg::VcuCommand command{};
  command.set_torque_request(braking_ ? 0 : speed_.get() * bms.pack_voltage() + rpm);
  bus_.send(command);
  ready_.set(true);
}
}

