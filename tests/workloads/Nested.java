/** Nested: spends its time in leaf(), called by inner(), called by outer(). */
public class Nested {
	static long sink;

	static void leaf() {
		for (int i = 0; i < 1000000; i++)
			sink = sink * 31 + i;
	}

	static void inner() { leaf(); sink++; }

	static void outer() { inner(); sink++; }

	public static void main(String[] args) {
		for (int i = 0; i < 1000; i++)
			outer();
	}
}
