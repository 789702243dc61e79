// Throws ten exceptions, and throws three of them again.
#include <cstdio>
#include <typeinfo>

__attribute__((noinline)) void thrower(int number)
{
	throw number;
}

int main()
{
	std::printf("%p\n", static_cast<const void *>(&typeid(int)));
	for (int i = 0; i < 10; i++) {
		try {
			try {
				thrower(i);
			} catch (int number) {
				if (number < 3)
					throw;
			}
		} catch (int) {
		}
	}
}
