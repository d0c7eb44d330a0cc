// The evaluator that bounds, for one partition, the terms of a subscript that are not affine.
#pragma once
