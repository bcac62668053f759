#pragma once
namespace vcu {
class Drive final : public Task {
 public:
  explicit Drive(can::Bus& bus) : bus_(bus), speed_(bus, "ABS_Status", "VehicleSpeed") {
    bus_.subscribe("Pedals.BrakeSwitch", [this](double v) { braking_ = v > 0; });
  }
 private:
  void run() override;
  can::Bus& bus_;
  can::RxSignal<float> speed_;
  can::TxSignal<bool> ready_{"VCU_Status.ReadyToDrive"};
  bool braking_{false};
};
}
