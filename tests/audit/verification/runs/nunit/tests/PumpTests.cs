using NUnit.Framework;

namespace Acme.Tests
{
    [TestFixture]
    public class PumpTests
    {
        // Verifies PASS-1
        [Test]
        public void Starts() {}

        // Verifies FAIL-1
        [Test]
        public void Stops() { Assert.Fail(); }

        // Verifies SKIP-1
        [Test, Ignore("No drain yet")]
        public void Drains() {}

        // Verifies SKIP-2
        [Test]
        public void Primes() { Assert.Inconclusive(); }

        // Verifies PASS-2
        [TestCase(0.5, "a.b(")]
        [TestCase(2.0, "c", TestName = "A large dose")]
        public void Doses(double amount, string label) {}

        // Verifies FAIL-2
        [TestCase(1)]
        [TestCase(2)]
        public void Limits(int rate) { Assert.AreEqual(1, rate); }
    }

    [TestFixture("left")]
    [TestFixture("right")]
    public class ValveTests
    {
        public ValveTests(string side) {}

        // Verifies PASS-3
        [Test]
        public void Stops() {}
    }
}
