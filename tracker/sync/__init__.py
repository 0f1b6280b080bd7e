"""Frames in order of arrival to steps in order of capture. Nothing here reads a clock.

The engine runs on *steady time*, which never steps. A camera's stamps, less its `shift`, are steady
time. While they run on, the shift stands, however late they come. It changes only where they break
(`screen`), where the boxes line up clearly better with another, or where a camera was never on time
and only its arrival can place it (`offsets`). The scene's time is steady time plus the shift that
most live cameras have, so it is always what their own stamps say, and a camera's offset is what its
shift differs by.
"""
