// Methods, overloads and templates, and exceptions that pass through them or end in them.
#include <cstdio>
#include <stdexcept>
#include <string>

#include "tests/workloads/func/probed.h"

namespace shop
{
struct Item {
	int id;
};

struct Cart : Item {
	long total;

	PROBED long add(int price)
	{
		if (price < 0)
			throw std::invalid_argument("price");
		return total += price;
	}
};

PROBED long try_add(Cart &cart, int price)
{
	try {
		return cart.add(price);
	} catch (const std::invalid_argument &) {
		return -1;
	}
}

PROBED int scale(int number)
{
	return 2 * number;
}

PROBED int scale(const char *text)
{
	return *text;
}

PROBED std::string label(int number)
{
	return std::to_string(number);
}

template <typename A, typename B> PROBED long sum(A a, B b)
{
	return a + b;
}
} // namespace shop

int main()
{
	shop::Cart cart = { { 9 }, 0 };

	for (int price : { 5, -1, 7, -2 })
		std::printf("%ld\n", shop::try_add(cart, price));
	std::printf("%d\n", shop::scale(4));
	std::printf("%d\n", shop::scale("A"));
	std::printf("%s\n", shop::label(77).c_str());
	std::printf("%ld\n", shop::sum(1, 2L));
	return 0;
}
