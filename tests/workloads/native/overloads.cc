// Two overloads, of which one calls the other, and a function that has no namesake.
#include "tests/workloads/burn.h"

namespace shop {
struct Till {
	DISTINCT void add(int ms) const { BURN(ms); }
	DISTINCT void add(double ms) const
	{
		BURN(ms);
		add(50);
	}
	DISTINCT void close(long ms) { BURN(ms); }
};
}

int main()
{
	shop::Till till;

	till.add(100.0);
	till.close(50);
}
