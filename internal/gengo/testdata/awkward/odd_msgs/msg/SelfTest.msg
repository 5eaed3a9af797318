bool passed
