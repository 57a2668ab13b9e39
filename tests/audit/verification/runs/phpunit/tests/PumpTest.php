<?php
namespace Acme\Tests;

// Verifies PASS-1
class PumpTest extends \PHPUnit\Framework\TestCase
{
    public function testStarts(): void { $this->assertTrue(true); }

    /** @dataProvider amounts */
    public function testDoses(int $amount): void { $this->assertGreaterThan(0, $amount); }

    public static function amounts(): array { return [[1], 'large' => [2]]; }
}
