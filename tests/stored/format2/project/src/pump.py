class Pump:
    def stop(self, reason):
        """Cut the power."""
        if self.motor.is_running:
            self.motor.switch_off()
        self.journal.write(reason)

    def pause(self, reason):
        """Cut the power."""
        if self.motor.is_running:
            self.motor.switch_off()
        self.journal.note(reason)
