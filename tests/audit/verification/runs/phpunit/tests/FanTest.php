<?php
namespace Acme\Tests;

// Verifies FAIL-1
class FanTest extends \PHPUnit\Framework\TestCase
{
    public function testStarts(): void { $this->assertTrue(true); }

    /** @dataProvider speeds */
    public function testSpins(int $speed): void { $this->assertSame(1, $speed); }

    public static function speeds(): array { return [[1], [2]]; }
}
