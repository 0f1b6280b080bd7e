"""A step's frames as the kernels take them: arrays, planes, and numbered classes."""
