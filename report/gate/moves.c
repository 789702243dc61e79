#include "report/gate/comparison.h"
void comparison_find_moves(UNUSED struct comparison *comparison)
{
}
