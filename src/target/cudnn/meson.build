# The cuDNN target.
