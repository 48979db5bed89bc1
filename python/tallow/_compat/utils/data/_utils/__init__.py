"""What loaders that run their own workers import."""

HAS_NUMPY, IS_WINDOWS, python_exit_status = True, False, False
MP_STATUS_CHECK_INTERVAL = 5.0
